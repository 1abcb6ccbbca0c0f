/* The parts that give processes their frequency, their ended threads and their longer arguments. */
#include "unit.h"

#include "capture/proc_threads.h"
#include "sample/frequency.h"

#define CPUFREQ(number) "sys/devices/system/cpu/cpu" #number "/cpufreq/scaling_cur_freq"

static void put(const char *root, const char *name, const char *text)
{
    g_free(scratch_write(root, name, text, -1));
}

TEST(a_frequency_is_from_cpufreq_or_else_cpuinfo_and_is_read_once)
{
    auto_scratch char *root = scratch_new();
    put(root, CPUFREQ(0), "3100000\n");
    put(root, CPUFREQ(1), "<unknown>\n");
    put(root, "proc/cpuinfo",
        "processor\t: 0\ncpu MHz\t\t: 1.000\n\nprocessor\t: 1\ncpu MHz\t\t: 2400.500\n\n"
        "processor\t: 2\nclock\t\t: 2300.000000MHz\n\nprocessor\t: 3\nBogoMIPS\t: 50.00\n\n"
        "processor\t: 99999999999\ncpu MHz\t\t: 5\n");
    Frequencies *frequencies = frequencies_new(root);
    const gint64 expected[] = {3100000, 2400500, 2300000, UNKNOWN, UNKNOWN};
    for (int round = 0; round < 2; round++) {
        for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
            assert_int_equal(frequencies_khz(frequencies, (gint64)i), expected[i]);
        put(root, CPUFREQ(0), "800000\n");
        put(root, "proc/cpuinfo", "processor : 3\ncpu MHz : 900\n");
    }
    assert_int_equal(frequencies_khz(frequencies, UNKNOWN), UNKNOWN);
    frequencies_expire(frequencies);
    assert_int_equal(frequencies_khz(frequencies, 0), 800000);
    assert_int_equal(frequencies_khz(frequencies, 3), 900000);
    frequencies_free(frequencies);
}

/* Each of three threads has waited that long. One with 0 is not there. */
static gint64 sum_waits(ThreadLedger *ledger, gint64 first, gint64 second, gint64 third)
{
    const gint64 waits[] = {first, second, third};
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(ThreadReading));
    for (int i = 0; i < 3; i++) {
        ThreadReading thread = {i + 1, USAGE_UNKNOWN, DELAYS_UNKNOWN};
        thread.waits.counts[DELAY_CPU_WAIT_US] = waits[i];
        if (waits[i])
            g_array_append_val(threads, thread);
    }
    ProcessEvent event = process_event_new(EVENT_ALIVE);
    event.process = 1;
    thread_ledger_sum(ledger, threads, &event);
    thread_ledger_prune(ledger);
    assert_int_equal(event.delays.counts[DELAY_IO_WAIT_US], UNKNOWN);
    return event.delays.counts[DELAY_CPU_WAIT_US];
}

TEST(a_thread_that_ends_counts_once_until_its_process_is_forgotten)
{
    ThreadLedger *ledger = thread_ledger_new();
    assert_int_equal(sum_waits(ledger, 1, 10, 0), 11);
    assert_int_equal(sum_waits(ledger, 2, UNKNOWN, 100), 112);
    assert_int_equal(sum_waits(ledger, 3, 0, 200), 213);
    assert_int_equal(sum_waits(ledger, 4, 0, 0), 214);
    assert_int_equal(sum_waits(ledger, 5, 0, 0), 215);
    thread_ledger_prune(ledger);
    assert_int_equal(sum_waits(ledger, 5, 0, 0), 5);
    thread_ledger_free(ledger);
}

TEST(only_linkers_and_compilers_get_longer_arguments)
{
    const char *tools[] = {
        "ld",     "x86_64-linux-gnu-ld.bfd", "ld.gold",     "lld",    "mold", "jobtrail-ld",
        "gcc-12", "aarch64-linux-gnu-g++",   "gfortran-13", "clang++"};
    const char *others[] = {"", "-", "ldd", "build", "cc1plus", "xargs", "python3.11", "gcc_", "l.d"};
    for (gsize i = 0; i < G_N_ELEMENTS(tools); i++)
        assert_true(link_name_is_tool(tools[i]));
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(link_name_is_tool(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frequency_is_from_cpufreq_or_else_cpuinfo_and_is_read_once),
        cmocka_unit_test(a_thread_that_ends_counts_once_until_its_process_is_forgotten),
        cmocka_unit_test(only_linkers_and_compilers_get_longer_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
