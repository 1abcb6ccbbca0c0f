/* The sampler, on real descriptors of this program's children. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "capture/descriptor_scan.h"
#include "capture/file_sampler.h"
#include "capture/proc_reader.h"
#include "unit.h"

/* A test's own descriptors would count as inherited, so children hold theirs from this number on. */
enum {
    OWN_DESCRIPTORS = 200
};

static struct {
    char *directory, *path;
    GArray *holders;
    FileSampler *sampler;
    FileEvent seen;
} rig;

static int set_up(G_GNUC_UNUSED void **state)
{
    g_autofree char *zeros = g_malloc0(10000);
    rig.directory = scratch_new();
    rig.path = scratch_write(rig.directory, "data", zeros, 10000);
    rig.holders = g_array_new(FALSE, FALSE, sizeof(ProcessId));
    rig.sampler = file_sampler_new(TRUE);
    return 0;
}

static void end_oldest_holder(void)
{
    int pid = process_id_pid(g_array_index(rig.holders, ProcessId, 0));
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    g_array_remove_index(rig.holders, 0);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    while (rig.holders->len)
        end_oldest_holder();
    g_array_unref(rig.holders);
    file_sampler_free(rig.sampler);
    g_free(rig.path);
    scratch_clear(&rig.directory);
    return 0;
}

/* Starts a child that moves bytes through the descriptor, and then holds `copies` of it. */
static void hold(int descriptor, gssize reads, gssize writes, int copies)
{
    static char buffer[10000];
    int pid = fork();
    if (pid == 0) {
        if ((reads && read(descriptor, buffer, reads) != reads) ||
            (writes && write(descriptor, buffer, writes) != writes))
            _exit(1);
        for (int i = 0; i < copies; i++)
            dup2(descriptor, OWN_DESCRIPTORS + i);
        for (int i = STDERR_FILENO + 1; i < OWN_DESCRIPTORS; i++)
            close(i);
        raise(SIGSTOP);
        _exit(0);
    }
    int status;
    assert_true(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
    ProcessEvent event;
    assert_int_equal(proc_read_usage(pid, &event), PROC_READ);
    g_array_append_val(rig.holders, event.process);
}

static void note(G_GNUC_UNUSED void *context, const FileEvent *event)
{
    if (!g_str_equal(event->path, rig.path))
        return;
    assert_true(event->estimated && event->use.reads == UNKNOWN);
    file_use_add(&rig.seen.use, &event->use);
    rig.seen.size_bytes = event->size_bytes;
}

static void look(gint64 read_bytes, gint64 write_bytes)
{
    rig.seen = (FileEvent){0};
    file_sampler_look(rig.sampler, g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(ProcessId)),
                                                       rig.holders->data, rig.holders->len));
    while (!file_sampler_collect(rig.sampler, &(FileListener){note}))
        g_usleep(1000);
    assert_int_equal(rig.seen.use.read_bytes, read_bytes);
    assert_int_equal(rig.seen.use.write_bytes, write_bytes);
}

TEST(an_opening_counts_once_however_it_is_shared_or_handed_on)
{
    auto_descriptor input = open(rig.path, O_RDONLY);
    hold(input, 100, 0, 3);
    hold(input, 20, 0, 2);
    look(120, 0);
    assert_int_equal(rig.seen.size_bytes, geteuid() == 0 ? UNKNOWN : 10000);
    look(0, 0);
    end_oldest_holder();
    end_oldest_holder();
    look(0, 0);
    hold(input, 500, 0, 1);
    look(500, 0);
}

TEST(two_openings_of_a_file_count_apart_even_at_one_offset)
{
    auto_descriptor first = open(rig.path, O_RDONLY);
    auto_descriptor second = open(rig.path, O_RDONLY);
    hold(first, 100, 0, 1);
    hold(second, 100, 0, 1);
    look(200, 0);
}

TEST(neither_a_seek_nor_what_an_appended_file_held_is_traffic)
{
    auto_descriptor log = open(rig.path, O_WRONLY | O_APPEND);
    auto_descriptor other_log = open(rig.path, O_WRONLY | O_APPEND);
    auto_descriptor input = open(rig.path, O_RDONLY);
    lseek(input, 1 << 30, SEEK_SET);
    hold(input, 0, 0, 1);
    hold(log, 0, 30, 1);
    look(0, 0);
    hold(log, 0, 40, 1);
    hold(other_log, 0, 2, 1);
    lseek(input, 5, SEEK_SET);
    look(0, 42);
}

TEST(a_file_that_is_open_both_ways_goes_by_what_its_holder_did)
{
    auto_descriptor input = open(rig.path, O_RDWR);
    auto_descriptor output = open(rig.path, O_RDWR);
    hold(input, 700, 0, 1);
    hold(output, 0, 300, 1);
    look(700, 300);
}

TEST(after_a_restart_the_first_look_counts_nothing)
{
    file_sampler_free(rig.sampler);
    rig.sampler = file_sampler_new(FALSE);
    auto_descriptor input = open(rig.path, O_RDONLY);
    hold(input, 100, 0, 1);
    look(0, 0);
    hold(input, 7, 0, 1);
    look(7, 0);
}

TEST(another_process_with_the_same_pid_is_not_read)
{
    auto_descriptor input = open(rig.path, O_RDONLY);
    hold(input, 100, 0, 1);
    g_array_index(rig.holders, ProcessId, 0) += process_id(0, 1);
    look(0, 0);
}

TEST(too_many_descriptors_and_a_late_look_are_shortfalls)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    auto_descriptor input = open(rig.path, O_RDONLY);
    hold(input, 100, 0, MOST_PROCESS_DESCRIPTORS + 1);
    look(100, 0);
    assert_int_equal(file_sampler_shortfalls(rig.sampler), 1);
    for (int i = 0; i < 2; i++)
        file_sampler_look(rig.sampler, g_array_new(FALSE, FALSE, sizeof(ProcessId)));
    assert_int_equal(file_sampler_shortfalls(rig.sampler), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_opening_counts_once_however_it_is_shared_or_handed_on, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(two_openings_of_a_file_count_apart_even_at_one_offset, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(neither_a_seek_nor_what_an_appended_file_held_is_traffic, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_file_that_is_open_both_ways_goes_by_what_its_holder_did, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(after_a_restart_the_first_look_counts_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(another_process_with_the_same_pid_is_not_read, set_up, tear_down),
        cmocka_unit_test_setup_teardown(too_many_descriptors_and_a_late_look_are_shortfalls, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
