/* The recorder's arithmetic, and what it reads about the machine. */
#include "unit.h"

#include "recorder/stay.h"

static CgroupCounters reading(gint64 anonymous, gint64 cache, gint64 watermark)
{
    return (CgroupCounters){UNKNOWN, anonymous, 0, cache, watermark, UNKNOWN, UNKNOWN};
}

TEST(only_processes_that_overlap_add_to_the_peak)
{
    Peak peak;
    PeakSpan shell, first, second, third;
    peak_init(&peak);
    assert_int_equal(peak_bytes(&peak, TRUE), UNKNOWN);
    peak_open_span(&peak, &shell, 0);
    peak_open_span(&peak, &first, 10);
    peak_open_span(&peak, &second, 20);
    peak_open_span(&peak, &third, 40);
    /* The first ended before the third began, though its exit comes later. */
    peak_close_span(&peak, &first, 30, 100);
    peak_close_span(&peak, &second, 50, 50);
    peak_close_span(&peak, &third, 60, 90);
    peak_close_span(&peak, &shell, 70, 1);
    assert_int_equal(peak_bytes(&peak, TRUE), 100);
    assert_int_equal(peak_bytes(&peak, FALSE), 151);

    CgroupCounters low = reading(0, 500, 620), high = reading(0, 500, 900);
    peak_note_reading(&peak, &low, 100);
    assert_int_equal(peak_bytes(&peak, TRUE), 120);
    peak_note_reading(&peak, &high, 100);
    assert_int_equal(peak_bytes(&peak, TRUE), 151);
}

TEST(cache_that_goes_after_the_watermark_is_not_taken_for_memory)
{
    Peak peak;
    PeakSpan first, second;
    peak_init(&peak);
    peak_open_span(&peak, &first, 0);
    peak_open_span(&peak, &second, 0);
    peak_close_span(&peak, &first, 1, 30);
    peak_close_span(&peak, &second, 1, 30);
    CgroupCounters before = reading(20, 960, 1000), after = reading(20, 0, 1001);
    peak_note_reading(&peak, &before, 100);
    peak_note_reading(&peak, &after, 100);
    assert_int_equal(peak_bytes(&peak, TRUE), 41);
}

TEST(a_process_counts_for_no_more_than_the_cgroup_has_held_or_may_hold)
{
    Peak peak;
    CgroupCounters limited = reading(5, 0, 10);
    limited.limit_bytes = 100;
    peak_init(&peak);
    peak_note_reading(&peak, &limited, 1);
    peak_note_process(&peak, 400, 2);
    assert_int_equal(peak_bytes(&peak, TRUE), 100);
    peak_note_reading(&peak, &limited, 4);
    peak_note_process(&peak, 400, 3);
    assert_int_equal(peak_bytes(&peak, TRUE), 10);
}

TEST(the_shortlist_keeps_the_latest_failures_and_the_heaviest)
{
    Shortlist shortlist = {0};
    for (gint64 number = 1; number <= 1000; number++) {
        auto_record ProcessRecord *process = record_new(RECORD_PROCESS);
        process->number = number;
        process->outcome = PROCESS_EXITED;
        process->exit_code = number <= 400;
        process->usage.cpu_us = number <= 400 ? 1 : 2 + number * 7 % 600;
        shortlist_offer(&shortlist, process);
    }
    g_autoptr(RecordBatch) kept = record_batch_new();
    shortlist_take(&shortlist, kept);
    shortlist_take(&shortlist, kept);
    assert_int_equal(kept->len, KEEP_FAILED_PROCESSES + KEEP_HEAVIEST_PROCESSES);
    for (guint i = 0; i < kept->len; i++) {
        const ProcessRecord *process = kept->pdata[i];
        if (i < KEEP_FAILED_PROCESSES)
            assert_int_equal(process->number, 151 + i);
        else
            assert_int_equal(process->usage.cpu_us, 601 - (i - KEEP_FAILED_PROCESSES));
    }
    assert_false(shortlist_is_heavy(&shortlist, 352));
    assert_true(shortlist_is_heavy(&shortlist, 353));
}

TEST(cpu_time_that_no_process_showed_stays_once_the_cgroup_has_gone)
{
    Meter meter;
    meter_init(&meter, NULL);
    meter.earlier.cpu_us = 1000;
    meter.seen.cpu_us = 300;
    meter.reading.cpu_us = 1500;
    meter_reconcile(&meter);
    meter.seen.cpu_us = 400;
    assert_false(meter_read(&meter, NULL));
    meter_settle(&meter, TRUE);
    assert_int_equal(meter.total.cpu_us, 600);
    assert_int_equal(meter_lifetime(&meter).cpu_us, 1600);
    assert_int_equal(meter.total.all_read_bytes, UNKNOWN);
}

static void put(const char *directory, const char *name, const char *text)
{
    g_free(scratch_write(directory, name, text, -1));
}

static void assert_counters(CgroupCounters actual, CgroupCounters expected)
{
    assert_memory_equal(&actual, &expected, sizeof actual);
}

TEST(v2_counters_keep_shared_memory_out_of_the_cache)
{
    auto_scratch char *mount = scratch_new();
    put(mount, "job/cpu.stat", "usage_usec 77\nuser_usec 70\nnr_throttled 1\nthrottled_usec 5\n");
    put(mount, "job/cpu.stat.local", "throttled_usec 6\n");
    put(mount, "job/cpu.pressure", "some avg10=1.00 total=8\nfull avg10=0.00 total=7\n");
    put(mount, "job/io.pressure", "some avg10=0.00 total=0\nfull avg10=0.00 total=0\n");
    put(mount, "job/memory.stat", "anon_thp 1\nanon 100\nfile 500\nfile_mapped 9\nshmem 200\n");
    put(mount, "job/memory.max", "max\n");
    put(mount, "job/memory.events", "oom 3\noom_kill 2\noom_group_kill 0\n");
    CgroupMounts mounts = {TRUE, mount, mount};
    assert_counters(cgroup_counters_read(&mounts, "/job"),
                    (CgroupCounters){77, 100, 200, 300, UNKNOWN, UNKNOWN, 2, {6, 8, UNKNOWN, 0}});
    assert_counters(cgroup_counters_read(&mounts, "/gone"), cgroup_counters_read(NULL, NULL));
}

TEST(v1_counters_come_from_two_hierarchies_and_either_may_lack)
{
    auto_scratch char *cpu = scratch_new(), *memory = scratch_new();
    put(cpu, "job/cpuacct.usage", "77999\n");
    put(cpu, "job/cpu.stat", "nr_throttled 1\nthrottled_time 5999\n");
    put(memory, "job/memory.stat",
        "rss 1\ntotal_cache 500\ntotal_rss 100\ntotal_rss_huge 4\ntotal_shmem 200\n");
    put(memory, "job/memory.max_usage_in_bytes", "900\n");
    put(memory, "job/memory.limit_in_bytes", "9223372036854771712\n");
    assert_counters(
        cgroup_counters_read(&(CgroupMounts){FALSE, cpu, memory}, "/job"),
        (CgroupCounters){77, 100, 200, 300, 900, UNKNOWN, UNKNOWN, {5, UNKNOWN, UNKNOWN, UNKNOWN}});
    assert_counters(
        cgroup_counters_read(&(CgroupMounts){FALSE, cpu, cpu}, "/job"),
        (CgroupCounters){
            77, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, {5, UNKNOWN, UNKNOWN, UNKNOWN}});
}

TEST(the_processor_is_named_on_each_architecture)
{
    const char *const cases[][2] = {
        {"cpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon Gold: 6148\n", "Xeon Gold: 6148"},
        {"processor\t: 0\ncpu\t\t: POWER9, altivec supported\n", "POWER9, altivec supported"},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n", "Arm implementer 0x41, part 0xd4f"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *model = host_find_processor(cases[i][0]);
        assert_string_equal(model, cases[i][1]);
    }
    assert_null(host_find_processor(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_processes_that_overlap_add_to_the_peak),
        cmocka_unit_test(cache_that_goes_after_the_watermark_is_not_taken_for_memory),
        cmocka_unit_test(a_process_counts_for_no_more_than_the_cgroup_has_held_or_may_hold),
        cmocka_unit_test(the_shortlist_keeps_the_latest_failures_and_the_heaviest),
        cmocka_unit_test(cpu_time_that_no_process_showed_stays_once_the_cgroup_has_gone),
        cmocka_unit_test(v2_counters_keep_shared_memory_out_of_the_cache),
        cmocka_unit_test(v1_counters_come_from_two_hierarchies_and_either_may_lack),
        cmocka_unit_test(the_processor_is_named_on_each_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
