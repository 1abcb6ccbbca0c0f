/* Which of a GPU's figures are a job's, and what a device filter allows. */
#include "unit.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "recorder/observers/gpu_account.h"
#include "sample/device_filter.h"

static const char job = 0, other_job = 0;

/* A letter for each process: the job's, another job's, an outsider, an MPS server outside, or one unplaced.
 * Each has 10 bytes and 20%. "-" stands for a list that could not be read. */
static GpuShare share_of(const char *processes, gboolean is_split, gboolean is_granted, gboolean to_others)
{
    static GpuReading reading;
    const void *owners[8];
    reading = (GpuReading){.is_split = is_split, .percent = is_split ? UNKNOWN : 90, .memory_bytes = 500};
    reading.process_count = *processes == '-' ? UNKNOWN : (gint64)strlen(processes);
    for (int i = 0; i < reading.process_count; i++) {
        char letter = processes[i];
        reading.processes[i] =
            (GpuProcess){.memory_bytes = 10, .percent = 20, .is_mps_server = letter == 'm'};
        owners[i] = letter == 'j'   ? &job
                    : letter == 'a' ? &other_job
                    : letter == 'u' ? &gpu_unplaced
                                    : &gpu_outsider;
    }
    return gpu_share(&reading, owners, &(GpuTenant){&job, is_granted, to_others});
}

TEST(a_job_gets_only_what_is_its_own)
{
    static const struct {
        const char *processes;
        gboolean is_split, is_granted, to_others;
        gboolean is_whole, is_shared;
        gint64 percent, memory_bytes;
    } cases[] = {
        {"", FALSE, TRUE, FALSE, TRUE, FALSE, 0, 0},
        {"jj", FALSE, TRUE, FALSE, TRUE, FALSE, 90, 20},
        {"j", FALSE, FALSE, FALSE, TRUE, FALSE, 90, 10},
        {"", FALSE, FALSE, FALSE, FALSE, FALSE, 0, 0},
        {"a", FALSE, FALSE, FALSE, FALSE, TRUE, 0, 0},
        {"jja", FALSE, TRUE, FALSE, FALSE, TRUE, 40, 20},
        {"jo", FALSE, TRUE, FALSE, FALSE, TRUE, 20, 10},
        {"j", FALSE, TRUE, TRUE, FALSE, TRUE, 20, 10},
        {"jjjjjja", FALSE, FALSE, FALSE, FALSE, TRUE, 100, 60},
        {"mj", FALSE, TRUE, FALSE, TRUE, FALSE, 90, 10},
        {"mja", FALSE, TRUE, TRUE, FALSE, TRUE, UNKNOWN, 10},
        {"ma", FALSE, TRUE, TRUE, FALSE, TRUE, 0, 0},
        {"j", TRUE, TRUE, FALSE, FALSE, TRUE, UNKNOWN, 10},
        {"a", TRUE, TRUE, TRUE, FALSE, TRUE, 0, 0},
        {"u", FALSE, TRUE, FALSE, TRUE, FALSE, 90, 500},
        {"ju", FALSE, FALSE, FALSE, FALSE, FALSE, UNKNOWN, UNKNOWN},
        {"-", FALSE, TRUE, FALSE, TRUE, FALSE, 90, 500},
        {"-", FALSE, TRUE, TRUE, FALSE, TRUE, UNKNOWN, UNKNOWN},
        {"-", FALSE, FALSE, FALSE, FALSE, FALSE, UNKNOWN, UNKNOWN},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        GpuShare share =
            share_of(cases[i].processes, cases[i].is_split, cases[i].is_granted, cases[i].to_others);
        if (share.is_whole != cases[i].is_whole || share.is_shared != cases[i].is_shared ||
            share.percent != cases[i].percent || share.memory_bytes != cases[i].memory_bytes)
            fail_msg("case %zu (%s) is wrong", i, cases[i].processes);
    }
}

TEST(totals_leave_out_resets_shared_times_and_missed_readings)
{
    static const struct {
        int second;
        int energy_mj;
        gboolean is_whole;
        gint64 percent;
    } readings[] = {
        {1, 9000, TRUE, 100},      {2, 9100, TRUE, 50}, {3, 5, TRUE, 50},   {4, 25, TRUE, 0},
        {5, 1025, FALSE, UNKNOWN}, {6, 2025, TRUE, 0},  {7, 2028, TRUE, 0}, {60, 9000, TRUE, 100},
    };
    static GpuReading reading;
    Stay *stay = stay_new(&(Host){0}, "test", &(JobPlace){0}, SECOND_US / 2);
    GpuAccount *account = gpu_account_new(stay);
    Gpu gpu = {"GPU-a"};
    for (gsize i = 0; i < G_N_ELEMENTS(readings); i++) {
        reading.time_us = readings[i].second * SECOND_US;
        Growth growth =
            counter_advance(&gpu.energy, &(CounterLimits){10000}, readings[i].energy_mj, reading.time_us);
        GpuShare share = {TRUE, !readings[i].is_whole, readings[i].is_whole, readings[i].percent,
                          10 - (gint64)i};
        gpu_account_add(account, &gpu, &(GpuNews){&reading, growth, SECOND_US}, &share);
    }
    gpu_account_report(account);

    const GpuRecord *totals = stay->outbox->pdata[0];
    assert_int_equal(totals->energy_uj, (100 + 20 + 3) * 1000);
    assert_int_equal(totals->measured_us, 6500 * MILLISECOND_US);
    assert_int_equal(totals->busy_us, 2500 * MILLISECOND_US);
    assert_int_equal(totals->peak_memory_bytes, 10);
    assert_true(totals->shared);
    assert_string_equal(((GapRecord *)stay->outbox->pdata[1])->cause, "gpu-unread");
    assert_string_equal(((GapRecord *)stay->outbox->pdata[2])->cause, "gpu-unattributed");
    gpu_account_free(account);
    stay_free(stay);
}

TEST(a_device_filter_is_evaluated_or_else_unknown)
{
    struct bpf_insn program[] = {
        {BPF_LDX | BPF_MEM | BPF_W, 2, 1, 0},
        {BPF_ALU | BPF_AND | BPF_K, 2, 0, 0, 0xffff},
        {BPF_LDX | BPF_MEM | BPF_W, 4, 1, 4},
        {BPF_LDX | BPF_MEM | BPF_W, 5, 1, 8},
        {BPF_JMP | BPF_JNE | BPF_K, 2, 0, 4, BPF_DEVCG_DEV_CHAR},
        {BPF_JMP | BPF_JNE | BPF_K, 4, 0, 3, 195},
        {BPF_JMP | BPF_JNE | BPF_K, 5, 0, 2, 1},
        {BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT},
        {BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 1},
        {BPF_JMP | BPF_EXIT},
    };
    gsize length = G_N_ELEMENTS(program);
    assert_int_equal(device_filter_judge(program, length, makedev(195, 1)), DEVICE_DENIED);
    assert_int_equal(device_filter_judge(program, length, makedev(195, 0)), DEVICE_ALLOWED);
    assert_int_equal(device_filter_judge(program, length, makedev(194, 1)), DEVICE_ALLOWED);
    assert_int_equal(device_filter_judge(program, length - 1, makedev(195, 0)), DEVICE_UNKNOWN);
    const struct bpf_insn strange[] = {
        {BPF_JMP | BPF_CALL}, {BPF_JMP | BPF_JA, 0, 0, -1}, {BPF_LDX | BPF_MEM | BPF_W, 2, 1, 12}};
    for (gsize i = 0; i < G_N_ELEMENTS(strange); i++) {
        program[1] = strange[i];
        assert_int_equal(device_filter_judge(program, length, makedev(195, 0)), DEVICE_UNKNOWN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_gets_only_what_is_its_own),
        cmocka_unit_test(totals_leave_out_resets_shared_times_and_missed_readings),
        cmocka_unit_test(a_device_filter_is_evaluated_or_else_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
