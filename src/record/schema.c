#include "record/schema.h"

#include <stddef.h>
#include <string.h>

#include "record/storage.h"

const char *const job_state_names[] = {"unknown", "pending",       "running",   "completed", "failed",
                                       "timeout", "out_of_memory", "cancelled", "preempted", "node_failure",
                                       NULL};
const char *const process_outcome_names[] = {"running", "exited", "killed", "replaced", "gone", NULL};
const char *const killer_names[] = {"kernel", "out_of_memory", "self", "job", "scheduler", "outside", NULL};
const char *const sample_source_names[] = {"mount", "gpu", "energy", "infiniband", "lustre", "nfs", NULL};
const char *const failed_call_names[] = {"exec", "open", "write", NULL};
const char *const mount_health_names[] = {"ok", "slow", "hung", "failing", NULL};
static const char *const state_source_names[] = {"log", "accounting", "queue", "import", NULL};

/* clang-format off */
#define FIELD(record, member, type) {#member, FIELD_##type, offsetof(record, member)}
#define CHOICE(record, member, names) {#member, FIELD_CHOICE, offsetof(record, member), names}
#define USAGE_FIELD(record, member) {#member, FIELD_INTEGER, offsetof(record, usage.member)}
#define USE_FIELD(record, member) {#member, FIELD_INTEGER, offsetof(record, use.member)}
/* clang-format on */

#define HEAD                                                                                                 \
    FIELD(Record, cluster, STRING), FIELD(Record, job, STRING), FIELD(Record, node, STRING),                 \
        FIELD(Record, first_seen_us, INTEGER), FIELD(Record, time_us, INTEGER)

#define USAGE(record)                                                                                        \
    USAGE_FIELD(record, cpu_us), USAGE_FIELD(record, all_read_bytes), USAGE_FIELD(record, all_write_bytes),  \
        USAGE_FIELD(record, block_read_bytes), USAGE_FIELD(record, block_write_bytes)

#define FILE_USE(record)                                                                                     \
    USE_FIELD(record, read_bytes), USE_FIELD(record, write_bytes), USE_FIELD(record, reads),                 \
        USE_FIELD(record, writes), USE_FIELD(record, opens), USE_FIELD(record, metadata_calls),              \
        USE_FIELD(record, mappings), USE_FIELD(record, random_reads), USE_FIELD(record, reads_under_4k),     \
        USE_FIELD(record, reads_under_64k), USE_FIELD(record, reads_under_1m),                               \
        USE_FIELD(record, reads_from_1m), USE_FIELD(record, no_space), USE_FIELD(record, over_quota),        \
        USE_FIELD(record, denied), USE_FIELD(record, not_found), USE_FIELD(record, io_us)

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
    FIELD(NodeTotalsRecord, read_bytes, INTEGER),
    FIELD(NodeTotalsRecord, write_bytes, INTEGER),
    FIELD(NodeTotalsRecord, node_energy_uj, INTEGER),
    FIELD(NodeTotalsRecord, energy_share_uj, INTEGER),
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

static const Field sample_head[] = {
    HEAD,
    FIELD(SampleRecord, step, STRING),
    FIELD(SampleRecord, task, INTEGER),
    CHOICE(SampleRecord, source, sample_source_names),
    FIELD(SampleRecord, subject, STRING),
};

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

static const Field file_fields[] = {
    HEAD,
    FIELD(FileRecord, run, INTEGER),
    FIELD(FileRecord, mount, STRING),
    FIELD(FileRecord, path, STRING),
    FIELD(FileRecord, is_directory, BOOLEAN),
    FIELD(FileRecord, number, INTEGER),
    FILE_USE(FileRecord),
    FIELD(FileRecord, size_bytes, INTEGER),
    FIELD(FileRecord, modified_us, INTEGER),
    FIELD(FileRecord, first_used_us, INTEGER),
    FIELD(FileRecord, last_used_us, INTEGER),
    FIELD(FileRecord, estimated, BOOLEAN),
    {0},
};

static const Field mount_fields[] = {
    HEAD,
    FIELD(MountRecord, run, INTEGER),
    FIELD(MountRecord, path, STRING),
    FIELD(MountRecord, device, STRING),
    FIELD(MountRecord, file_system, STRING),
    FIELD(MountRecord, storage, STRING),
    FIELD(MountRecord, shared, BOOLEAN),
    FILE_USE(MountRecord),
    FIELD(MountRecord, estimated, BOOLEAN),
    {0},
};

static const Field failed_call_fields[] = {
    HEAD,
    FIELD(FailedCallRecord, pid, INTEGER),
    FIELD(FailedCallRecord, process_number, INTEGER),
    FIELD(FailedCallRecord, executable, STRING),
    CHOICE(FailedCallRecord, call, failed_call_names),
    FIELD(FailedCallRecord, path, STRING),
    FIELD(FailedCallRecord, error, STRING),
    FIELD(FailedCallRecord, count, INTEGER),
    {0},
};

static const Field mount_health_fields[] = {
    HEAD,
    FIELD(MountHealthRecord, path, STRING),
    FIELD(MountHealthRecord, device, STRING),
    FIELD(MountHealthRecord, storage, STRING),
    FIELD(MountHealthRecord, automounted, BOOLEAN),
    FIELD(MountHealthRecord, since_us, INTEGER),
    CHOICE(MountHealthRecord, state, mount_health_names),
    FIELD(MountHealthRecord, error, STRING),
    FIELD(MountHealthRecord, probes, INTEGER),
    FIELD(MountHealthRecord, latency_us, INTEGER),
    FIELD(MountHealthRecord, worst_latency_us, INTEGER),
    {0},
};

static const Field gpu_fields[] = {
    HEAD,
    FIELD(GpuRecord, run, INTEGER),
    FIELD(GpuRecord, uuid, STRING),
    FIELD(GpuRecord, model, STRING),
    FIELD(GpuRecord, allocated, BOOLEAN),
    FIELD(GpuRecord, shared, BOOLEAN),
    FIELD(GpuRecord, measured_us, INTEGER),
    FIELD(GpuRecord, busy_us, INTEGER),
    FIELD(GpuRecord, peak_memory_bytes, INTEGER),
    FIELD(GpuRecord, capacity_bytes, INTEGER),
    FIELD(GpuRecord, energy_uj, INTEGER),
    {0},
};

static const Field error_output_fields[] = {
    HEAD,
    FIELD(ErrorOutputRecord, step, STRING),
    FIELD(ErrorOutputRecord, path, STRING),
    FIELD(ErrorOutputRecord, size_bytes, INTEGER),
    FIELD(ErrorOutputRecord, tail, BYTES),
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
    [RECORD_FILE] = {"file", sizeof(FileRecord), WORTH_DETAIL, file_fields},
    [RECORD_MOUNT] = {"mount", sizeof(MountRecord), WORTH_ESSENTIAL, mount_fields},
    [RECORD_FAILED_CALL] = {"failed_call", sizeof(FailedCallRecord), WORTH_DETAIL, failed_call_fields},
    [RECORD_MOUNT_HEALTH] = {"mount_health", sizeof(MountHealthRecord), WORTH_DETAIL, mount_health_fields},
    [RECORD_GPU] = {"gpu", sizeof(GpuRecord), WORTH_ESSENTIAL, gpu_fields},
    [RECORD_ERROR_OUTPUT] = {"error_output", sizeof(ErrorOutputRecord), WORTH_DETAIL, error_output_fields},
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
