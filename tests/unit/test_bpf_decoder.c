/* The orders in which the hooks' messages can come, most of which are races on a real kernel. */
#include "unit.h"

#include <signal.h>

#include "capture/bpf/decoder.h"

static ProcessEvent last;
static int reported;

static void keep(G_GNUC_UNUSED void *context, const ProcessEvent *event)
{
    last = *event;
    reported++;
}

static Decoder *new_decoder(void)
{
    reported = 0;
    return decoder_new(&(CaptureListener){keep});
}

static struct thread_message thread(enum message_type type, __u32 flags, __u64 cpu_us, __u64 written)
{
    return (struct thread_message){
        .identity = {{type, flags | FLAG_HAS_IO, 1, 5000}, 100},
        .key = 77,
        .thread_cpu_ns = cpu_us * 1000,
        .io.all_write_bytes = written,
        .delays = {.cpu_wait_ns = (__s64)written * 1000, .io_wait_ns = -1},
    };
}

static void exit_thread(Decoder *decoder, __u32 flags, __u64 cpu_us, __u64 written)
{
    struct exit_message message = {thread(MESSAGE_THREAD_EXIT, flags | FLAG_EXITING, cpu_us, written),
                                   .wait_status = SIGKILL};
    decoder_take(decoder, &message.thread.identity.head);
}

TEST(threads_that_each_seem_the_last_make_one_exit_with_the_final_cpu_time)
{
    Decoder *decoder = new_decoder();
    exit_thread(decoder, 0, 10, 1);
    exit_thread(decoder, FLAG_LAST_THREAD, 10, 2);
    exit_thread(decoder, FLAG_LAST_THREAD, 10, 4);
    assert_int_equal(reported, 0);
    struct free_message freed = {{MESSAGE_FREE, FLAG_OUT_OF_MEMORY}, 77, 45000};
    decoder_take(decoder, &freed.head);
    decoder_expire(decoder, G_MAXINT64);
    assert_int_equal(reported, 1);
    assert_int_equal(last.usage.cpu_us, 45);
    assert_int_equal(last.usage.all_write_bytes, 7);
    assert_int_equal(last.delays.counts[DELAY_CPU_WAIT_US], 7);
    assert_int_equal(last.delays.counts[DELAY_IO_WAIT_US], UNKNOWN);
    assert_int_equal(last.sender.kind, SENDER_OUT_OF_MEMORY);
    decoder_free(decoder);
}

TEST(a_zombie_counts_as_alive_until_its_exit_is_given_up_on)
{
    Decoder *decoder = new_decoder();
    exit_thread(decoder, FLAG_LAST_THREAD, 10, 2);
    decoder_expire(decoder, 5);
    g_autoptr(GArray) events = decoder_fold(decoder, NULL, 0);
    decoder_end_sweep(decoder, events);
    assert_int_equal(reported, 0);
    assert_int_equal(events->len, 1);
    assert_int_equal(g_array_index(events, ProcessEvent, 0).usage.cpu_us, 10);
    decoder_expire(decoder, 6);
    assert_int_equal(reported, 1);
    assert_int_equal(last.usage.cpu_us, 10);
    decoder_free(decoder);
}

TEST(a_sweep_sums_threads_and_counts_an_exiting_ones_io_once)
{
    Decoder *decoder = new_decoder();
    exit_thread(decoder, 0, 20, 8);
    struct thread_message threads[] = {thread(MESSAGE_THREAD, 0, 10, 1),
                                       thread(MESSAGE_THREAD, FLAG_EXITING, 20, 8),
                                       thread(MESSAGE_THREAD, 0, 40, 2)};
    threads[0].released_cpu_ns = threads[1].released_cpu_ns = 100000;
    threads[2].released_cpu_ns = 120000;
    g_autoptr(GArray) events = decoder_fold(decoder, threads, G_N_ELEMENTS(threads));
    assert_int_equal(events->len, 1);
    assert_int_equal(g_array_index(events, ProcessEvent, 0).usage.cpu_us, 170);
    assert_int_equal(g_array_index(events, ProcessEvent, 0).usage.all_write_bytes, 11);
    assert_int_equal(g_array_index(events, ProcessEvent, 0).delays.counts[DELAY_CPU_WAIT_US], 11);
    decoder_free(decoder);
}

static void exit_process(Decoder *decoder, __u64 process, __u64 parent)
{
    struct exit_message message = {thread(MESSAGE_THREAD_EXIT, FLAG_LAST_THREAD | FLAG_EXITING, 10, 0)};
    message.thread.key = message.thread.identity.process = process;
    message.thread.identity.parent = parent;
    decoder_take(decoder, &message.thread.identity.head);
}

static void free_process(Decoder *decoder, __u64 process)
{
    decoder_take(decoder, &(&(struct free_message){{MESSAGE_FREE}, process})->head);
}

TEST(a_parents_exit_comes_after_those_of_the_children_that_it_outlived)
{
    Decoder *decoder = new_decoder();
    exit_process(decoder, 4, 2);
    exit_process(decoder, 3, 2);
    exit_process(decoder, 2, 1);
    exit_process(decoder, 1, 9);
    exit_process(decoder, 5, 9);
    free_process(decoder, 1);
    free_process(decoder, 2);
    assert_int_equal(reported, 0);
    free_process(decoder, 5);
    free_process(decoder, 3);
    assert_true(reported == 2 && last.process == 3);
    free_process(decoder, 4);
    assert_true(reported == 5 && last.process == 1);
    decoder_free(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_each_seem_the_last_make_one_exit_with_the_final_cpu_time),
        cmocka_unit_test(a_zombie_counts_as_alive_until_its_exit_is_given_up_on),
        cmocka_unit_test(a_sweep_sums_threads_and_counts_an_exiting_ones_io_once),
        cmocka_unit_test(a_parents_exit_comes_after_those_of_the_children_that_it_outlived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
