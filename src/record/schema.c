#include "record/schema.h"

#include <stddef.h>
#include <string.h>

const char *const job_state_names[] = {"unknown", "pending",       "running",   "completed", "failed",
                                       "timeout", "out_of_memory", "cancelled", "preempted", "node_failure",
                                       NULL};
const char *const process_outcome_names[] = {"running", "exited", "killed", "replaced", "gone", NULL};
const char *const killer_names[] = {"kernel", "out_of_memory", "self", "job", "scheduler", "outside", NULL};
static const char *const state_source_names[] = {"log", "accounting", "queue", "import", NULL};

/* clang-format off */
#define FIELD(record, member, type) {#member, FIELD_##type, offsetof(record, member)}
#define CHOICE(record, member, names) {#member, FIELD_CHOICE, offsetof(record, member), names}
#define USAGE_FIELD(record, member) {#member, FIELD_INTEGER, offsetof(record, usage.member)}
/* clang-format on */

#define HEAD                                                                                                 \
    FIELD(Record, cluster, STRING), FIELD(Record, job, STRING), FIELD(Record, node, STRING),                 \
        FIELD(Record, first_seen_us, INTEGER), FIELD(Record, time_us, INTEGER)

#define USAGE(record)                                                                                        \
    USAGE_FIELD(record, cpu_us), USAGE_FIELD(record, read_bytes), USAGE_FIELD(record, write_bytes),          \
        USAGE_FIELD(record, block_read_bytes), USAGE_FIELD(record, block_write_bytes)

static const Field submission_fields[] = {
    HEAD,
    FIELD(SubmissionRecord, script, BYTES),
    FIELD(SubmissionRecord, environment, ENVIRONMENT),
    {0},
};

static const Field job_state_fields[] = {
    HEAD,
    FIELD(JobStateRecord, scheduler, STRING),
    CHOICE(JobStateRecord, source, state_source_names),
    FIELD(JobStateRecord, attempt, INTEGER),
    FIELD(JobStateRecord, alias, STRING),
    FIELD(JobStateRecord, submission_job, STRING),
    FIELD(JobStateRecord, name, STRING),
    FIELD(JobStateRecord, user, STRING),
    FIELD(JobStateRecord, uid, INTEGER),
    FIELD(JobStateRecord, account, STRING),
    FIELD(JobStateRecord, partition, STRING),
    FIELD(JobStateRecord, qos, STRING),
    CHOICE(JobStateRecord, state, job_state_names),
    FIELD(JobStateRecord, scheduler_state, STRING),
    FIELD(JobStateRecord, reason, STRING),
    FIELD(JobStateRecord, requeued, BOOLEAN),
    FIELD(JobStateRecord, exit_code, INTEGER),
    FIELD(JobStateRecord, signal, INTEGER),
    FIELD(JobStateRecord, submitted_us, INTEGER),
    FIELD(JobStateRecord, started_us, INTEGER),
    FIELD(JobStateRecord, ended_us, INTEGER),
    FIELD(JobStateRecord, nodes, LIST),
    FIELD(JobStateRecord, node_count, INTEGER),
    FIELD(JobStateRecord, cpus, INTEGER),
    FIELD(JobStateRecord, memory_bytes, INTEGER),
    FIELD(JobStateRecord, gpus, INTEGER),
    FIELD(JobStateRecord, time_limit_us, INTEGER),
    FIELD(JobStateRecord, command, ARGUMENTS),
    FIELD(JobStateRecord, directory, STRING),
    FIELD(JobStateRecord, stdout_path, STRING),
    FIELD(JobStateRecord, stderr_path, STRING),
    {0},
};

static const Field node_totals_fields[] = {
    HEAD,
    FIELD(NodeTotalsRecord, run, INTEGER),
    FIELD(NodeTotalsRecord, scheduler, STRING),
    FIELD(NodeTotalsRecord, uid, INTEGER),
    FIELD(NodeTotalsRecord, kernel, STRING),
    FIELD(NodeTotalsRecord, processor, STRING),
    FIELD(NodeTotalsRecord, capture, STRING),
    USAGE(NodeTotalsRecord),
    FIELD(NodeTotalsRecord, unattributed_cpu_us, INTEGER),
    FIELD(NodeTotalsRecord, processes, INTEGER),
    FIELD(NodeTotalsRecord, oom_kills, INTEGER),
    FIELD(NodeTotalsRecord, peak_memory_bytes, INTEGER),
    FIELD(NodeTotalsRecord, memory_limit_bytes, INTEGER),
    FIELD(NodeTotalsRecord, ended_us, INTEGER),
    {0},
};

static const Field executable_fields[] = {
    HEAD,
    FIELD(ExecutableRecord, run, INTEGER),
    FIELD(ExecutableRecord, path, STRING),
    FIELD(ExecutableRecord, runs, INTEGER),
    FIELD(ExecutableRecord, failures, INTEGER),
    USAGE(ExecutableRecord),
    FIELD(ExecutableRecord, peak_memory_bytes, INTEGER),
    FIELD(ExecutableRecord, core_us, INTEGER),
    {0},
};

static const Field process_fields[] = {
    HEAD,
    FIELD(ProcessRecord, number, INTEGER),
    FIELD(ProcessRecord, parent_number, INTEGER),
    FIELD(ProcessRecord, pid, INTEGER),
    FIELD(ProcessRecord, parent_pid, INTEGER),
    FIELD(ProcessRecord, uid, INTEGER),
    FIELD(ProcessRecord, step, STRING),
    FIELD(ProcessRecord, executable, STRING),
    FIELD(ProcessRecord, arguments, ARGUMENTS),
    FIELD(ProcessRecord, directory, STRING),
    FIELD(ProcessRecord, forked, BOOLEAN),
    FIELD(ProcessRecord, started_us, INTEGER),
    FIELD(ProcessRecord, ended_us, INTEGER),
    USAGE(ProcessRecord),
    FIELD(ProcessRecord, peak_memory_bytes, INTEGER),
    CHOICE(ProcessRecord, outcome, process_outcome_names),
    FIELD(ProcessRecord, exit_code, INTEGER),
    FIELD(ProcessRecord, signal, INTEGER),
    CHOICE(ProcessRecord, killer, killer_names),
    FIELD(ProcessRecord, killer_uid, INTEGER),
    FIELD(ProcessRecord, killer_pid, INTEGER),
    FIELD(ProcessRecord, killer_executable, STRING),
    {0},
};

static const Field environment_fields[] = {
    HEAD,
    FIELD(EnvironmentRecord, process_number, INTEGER),
    FIELD(EnvironmentRecord, step, STRING),
    FIELD(EnvironmentRecord, executable, STRING),
    FIELD(EnvironmentRecord, starts_step, BOOLEAN),
    FIELD(EnvironmentRecord, environment, ENVIRONMENT),
    {0},
};

static const Field sample_head[] = {HEAD, FIELD(SampleRecord, step, STRING)};

/* Filled on first use: sample_head, then a field for each metric. */
static Field sample_fields[G_N_ELEMENTS(sample_head) + METRIC_COUNT + 1];

static const Field gap_fields[] = {
    HEAD,
    FIELD(GapRecord, run, INTEGER),
    FIELD(GapRecord, cause, STRING),
    FIELD(GapRecord, detail, STRING),
    FIELD(GapRecord, count, INTEGER),
    {0},
};

static const Field uses_fields[] = {
    HEAD,
    FIELD(UsesRecord, run, INTEGER),
    FIELD(UsesRecord, path, STRING),
    FIELD(UsesRecord, system_package, STRING),
    FIELD(UsesRecord, system_version, STRING),
    FIELD(UsesRecord, build_ids, LIST),
    FIELD(UsesRecord, libraries, LIST),
    FIELD(UsesRecord, modules, LIST),
    FIELD(UsesRecord, environments, LIST),
    FIELD(UsesRecord, scripts, LIST),
    FIELD(UsesRecord, containers, LIST),
    {0},
};

static const Field package_fields[] = {
    HEAD,
    FIELD(PackageRecord, executable, STRING),
    FIELD(PackageRecord, language, STRING),
    FIELD(PackageRecord, name, STRING),
    FIELD(PackageRecord, version, STRING),
    FIELD(PackageRecord, path, STRING),
    {0},
};

static const Field link_fields[] = {
    HEAD,
    FIELD(LinkRecord, build_id, STRING),
    FIELD(LinkRecord, watermark, STRING),
    FIELD(LinkRecord, output, STRING),
    FIELD(LinkRecord, directory, STRING),
    FIELD(LinkRecord, uid, INTEGER),
    FIELD(LinkRecord, user, STRING),
    FIELD(LinkRecord, compiler, STRING),
    FIELD(LinkRecord, linker, STRING),
    FIELD(LinkRecord, arguments, ARGUMENTS),
    FIELD(LinkRecord, static_libraries, LIST),
    FIELD(LinkRecord, shared_libraries, LIST),
    FIELD(LinkRecord, functions, LIST),
    FIELD(LinkRecord, modules, LIST),
    {0},
};

static const Field foreign_fields[] = {
    HEAD,
    FIELD(ForeignRecord, line, BYTES),
    {0},
};

static const RecordSchema schemas[RECORD_KIND_COUNT] = {
    [RECORD_SUBMISSION] = {"submission", sizeof(SubmissionRecord), WORTH_ESSENTIAL, submission_fields},
    [RECORD_JOB_STATE] = {"job_state", sizeof(JobStateRecord), WORTH_ESSENTIAL, job_state_fields},
    [RECORD_NODE_TOTALS] = {"node_totals", sizeof(NodeTotalsRecord), WORTH_ESSENTIAL, node_totals_fields},
    [RECORD_EXECUTABLE] = {"executable", sizeof(ExecutableRecord), WORTH_ESSENTIAL, executable_fields},
    [RECORD_PROCESS] = {"process", sizeof(ProcessRecord), WORTH_DETAIL, process_fields},
    [RECORD_ENVIRONMENT] = {"environment", sizeof(EnvironmentRecord), WORTH_DETAIL, environment_fields},
    [RECORD_SAMPLE] = {"sample", sizeof(SampleRecord), WORTH_SAMPLE, sample_fields},
    [RECORD_GAP] = {"gap", sizeof(GapRecord), WORTH_ESSENTIAL, gap_fields},
    [RECORD_USES] = {"uses", sizeof(UsesRecord), WORTH_ESSENTIAL, uses_fields},
    [RECORD_PACKAGE] = {"package", sizeof(PackageRecord), WORTH_ESSENTIAL, package_fields},
    [RECORD_LINK] = {"link", sizeof(LinkRecord), WORTH_DETAIL, link_fields},
    [RECORD_FOREIGN] = {"foreign", sizeof(ForeignRecord), WORTH_DETAIL, foreign_fields},
};

static void fill_sample_fields(void)
{
    memcpy(sample_fields, sample_head, sizeof sample_head);
    for (gsize metric = 0; metric < METRIC_COUNT; metric++) {
        sample_fields[G_N_ELEMENTS(sample_head) + metric] =
            (Field){metric_info[metric].name, FIELD_INTEGER,
                    offsetof(SampleRecord, values) + metric * sizeof(gint64)};
    }
}

const RecordSchema *record_schema(RecordKind kind)
{
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        fill_sample_fields();
        g_once_init_leave(&filled, 1);
    }
    return &schemas[kind];
}
