/* Records: everything that jobtrail learns travels and is stored as one of these.
 *
 * A record is filled in by its maker and is constant once it is in the journal. Numbers start as UNKNOWN and
 * pointers as NULL. Strings are bytes, not always UTF-8. "List" means base/list.h.
 *
 * Each kind has a key. Of two records with one key, the one with the later `time_us` holds, so applying a
 * record twice or out of order changes nothing. */
#pragma once

#include <glib.h>

#include "record/metric.h"

#define UNKNOWN G_MININT64

/* The sum and the larger of two figures, where an UNKNOWN one yields to the other. */
gint64 known_sum(gint64 a, gint64 b);
gint64 known_max(gint64 a, gint64 b);

typedef enum {
    RECORD_SUBMISSION,
    RECORD_JOB_STATE,
    RECORD_NODE_TOTALS,
    RECORD_EXECUTABLE,
    RECORD_PROCESS,
    RECORD_ENVIRONMENT,
    RECORD_SAMPLE,
    RECORD_GAP,
    RECORD_USES,
    RECORD_PACKAGE,
    RECORD_LINK,
    RECORD_FILE,
    RECORD_MOUNT,
    RECORD_FAILED_CALL,
    RECORD_MOUNT_HEALTH,
    RECORD_GPU,
    RECORD_ERROR_OUTPUT,
    RECORD_FOREIGN, /* a kind from a later release */
    RECORD_KIND_COUNT,
} RecordKind;

/* The start of every record. A node does not know attempts: it names a *stay*, one job's time on one node,
 * by cluster, job, node and first_seen_us. A stay outlasts restarts of the agent. */
typedef struct {
    RecordKind kind;
    gint references;
    char *cluster;
    char *job;            /* the scheduler's raw id */
    char *node;           /* NULL in records from the scheduler */
    gint64 first_seen_us; /* UNKNOWN in records from the scheduler */
    gint64 time_us;
} Record;

/* What a scheduler's own attribute of a job starts with, among the variables of its submitted environment. So
 * it is redacted, filtered and expired as they are. */
#define ATTRIBUTE_MARK '+'

/* Key: cluster, job and time_us, which is when the scheduler spooled it. */
typedef struct {
    Record head;
    GBytes *script;
    GBytes *environment; /* list of NAME=value */
} SubmissionRecord;

typedef enum {
    JOB_UNKNOWN,
    JOB_PENDING,
    JOB_RUNNING,
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_TIMEOUT,
    JOB_OUT_OF_MEMORY,
    JOB_CANCELLED,
    JOB_PREEMPTED,
    JOB_NODE_FAILURE,
} JobState;

/* Indexed by JobState, and NULL-terminated. */
extern const char *const job_state_names[];

/* Where a scheduler's word came from, the least trusted first. */
typedef enum {
    STATE_FROM_LOG,
    STATE_FROM_ACCOUNTING,
    STATE_FROM_QUEUE,
    STATE_FROM_IMPORT, /* outside that order: one run's own word on its job, from a file that a user wrote */
} StateSource;

/* A stay on a node whose name starts like this is one such run, and goes with the state that has its
 * first_seen_us as submitted_us. The rest of the name is the owner, so that no two owners share a stay. */
#define IMPORTED_NODE_PREFIX "imported:"

/* The `scheduler` of a login session, which is kept as a job. */
#define LOGIN_SCHEDULER "login"

/* One attempt, as the scheduler described it at time_us.
 * Key: cluster, job, submitted_us, attempt and source. A record with ended_us outranks one without. */
typedef struct {
    Record head;
    char *scheduler;
    gint64 source;        /* StateSource */
    gint64 attempt;       /* from 0; UNKNOWN where the source does not count them */
    char *alias;          /* "12_3", "12+1", or "12_[4-9]" for an array's waiting tasks */
    char *submission_job; /* the raw id that its submission has; NULL if it has none, as with srun */
    char *name;
    char *user;
    gint64 uid;
    char *account;
    char *partition;
    char *qos;
    gint64 state;          /* JobState */
    char *scheduler_state; /* in the scheduler's own word */
    char *reason;
    gint64 requeued; /* boolean: another attempt follows */
    gint64 exit_code;
    gint64 signal;
    gint64 submitted_us; /* a scheduler may give each attempt its own */
    gint64 started_us;
    gint64 ended_us; /* only once it has ended */
    GBytes *nodes;   /* list */
    gint64 node_count;
    gint64 cpus; /* this and the next two are the whole job's */
    gint64 memory_bytes;
    gint64 gpus;
    gint64 time_limit_us;
    GBytes *command; /* list */
    char *directory;
    char *stdout_path;
    char *stderr_path;
} JobStateRecord;

typedef struct {
    gint64 cpu_us;
    gint64 all_read_bytes; /* this and the next are on any descriptor: files, pipes and sockets */
    gint64 all_write_bytes;
    gint64 block_read_bytes; /* from and to block devices */
    gint64 block_write_bytes;
} Usage;

#define USAGE_UNKNOWN ((Usage){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

void usage_add(Usage *total, const Usage *part);

/* Raises each running total in `counted` to that in `now`, and returns by how much. */
Usage usage_advance(Usage *counted, const Usage *now);

/* A stay's running totals within one run of the agent; a job's are the sum over stays and runs.
 * Key: the stay and run. */
typedef struct {
    Record head;
    gint64 run; /* when that run of the agent began */
    char *scheduler;
    gint64 uid; /* the owner, from the kernel */
    char *kernel;
    char *processor;
    char *capture; /* the source of process events */
    Usage usage;
    gint64 unattributed_cpu_us; /* the part of usage that belongs to no known executable */
    gint64 processes;           /* how many ProcessRecords there would be if all were kept */
    gint64 oom_kills;
    gint64 peak_memory_bytes; /* without reclaimable cache; take the largest, not the sum */
    gint64 memory_limit_bytes;
    gint64 read_bytes; /* this and the next are on files alone: the sums over its mounts */
    gint64 write_bytes;
    gint64 node_energy_uj;  /* the whole node's */
    gint64 energy_share_uj; /* an estimate of the job's part of that */
    gint64 ended_us;        /* when the job left the node */
} NodeTotalsRecord;

/* Running totals like the above. Key: the stay, run and path. */
typedef struct {
    Record head;
    gint64 run;
    char *path;
    gint64 runs;     /* execs */
    gint64 failures; /* processes that ended with a signal or an exit code other than 0 */
    Usage usage;
    gint64 peak_memory_bytes; /* of its largest process */
    gint64 core_us;           /* run time by cores; only from an import that knows no CPU time */
} ExecutableRecord;

typedef enum {
    PROCESS_RUNNING,
    PROCESS_EXITED,
    PROCESS_KILLED,
    PROCESS_REPLACED, /* it went on as another program, or in another job */
    PROCESS_GONE,     /* its end was not seen */
} ProcessOutcome;

typedef enum {
    KILLER_KERNEL,
    KILLER_OUT_OF_MEMORY,
    KILLER_SELF,
    KILLER_JOB, /* another process of the same job */
    KILLER_SCHEDULER,
    KILLER_OUTSIDE, /* of which only the uid is kept */
} Killer;

extern const char *const process_outcome_names[];
extern const char *const killer_names[];

/* One program in one process: a process that execs twice has two. Key: the stay and number. */
typedef struct {
    Record head;
    gint64 number;        /* from 1, in order of start */
    gint64 parent_number; /* what forked it, or what it replaced; that one may not have been kept */
    gint64 pid;
    gint64 parent_pid;
    gint64 uid;
    char *step;
    char *executable;
    GBytes *arguments; /* list */
    char *directory;
    gint64 forked; /* boolean: it never exec'd, and runs its parent's program */
    gint64 started_us;
    gint64 ended_us;
    Usage usage;
    gint64 peak_memory_bytes;
    gint64 outcome; /* ProcessOutcome */
    gint64 exit_code;
    gint64 signal;
    gint64 killer; /* Killer */
    gint64 killer_uid;
    gint64 killer_pid;
    char *killer_executable;
} ProcessRecord;

/* How many single processes a job keeps, over all its nodes. */
enum {
    KEEP_FIRST_PROCESSES = 2000,
    KEEP_FAILED_PROCESSES = 250, /* the latest to end */
    KEEP_HEAVIEST_PROCESSES = 250,
    KEEP_ENVIRONMENTS = 256,
};

gboolean process_record_failed(const ProcessRecord *process);

/* The environment of a step's first process or of an executable's first run, which began at time_us.
 * Key: the stay and process_number. */
typedef struct {
    Record head;
    gint64 process_number;
    char *step;
    char *executable;
    gint64 starts_step; /* boolean */
    GBytes *environment;
} EnvironmentRecord;

/* The end of the file to which a step's first process wrote its errors, as it was at time_us. Only a job that
 * ended badly has one. Key: the stay and step. */
typedef struct {
    Record head;
    char *step;
    char *path;
    gint64 size_bytes; /* the whole file's */
    GBytes *tail;      /* at most ERROR_OUTPUT_BYTES of it before redaction; may be empty */
} ErrorOutputRecord;

enum {
    ERROR_OUTPUT_BYTES = 4096,
    KEEP_ERROR_OUTPUTS = 16, /* over all of a job's nodes: those of the stays that began first */
};

/* What a series measures, if not the job's processes. Stores hold these numbers, so only add at the end. */
typedef enum {
    SOURCE_MOUNT, /* the job's calls on the mount whose path is the subject */
    SOURCE_GPU,   /* the job's use of the GPU whose UUID is the subject */
    SOURCE_ENERGY,
    SOURCE_INFINIBAND, /* the subject is a port, such as "mlx5_0/1" */
    SOURCE_LUSTRE,     /* the subject is a file system's name */
    SOURCE_NFS,        /* the subject is a mount's path */
} SampleSource;

extern const char *const sample_source_names[];

/* Whether its figures are the whole node's, and not the job's. */
static inline gboolean sample_source_covers_node(gint64 source)
{
    return source >= SOURCE_ENERGY;
}

/* Key: the stay, the series (step, task, source and subject) and time_us. Counters run from the start of the
 * stay. Those with a source start again with each run of the agent, at a sample of zeros. */
typedef struct {
    Record head;
    char *step;    /* NULL for the whole job on this node */
    gint64 task;   /* as the scheduler numbers it; UNKNOWN for the whole step */
    gint64 source; /* SampleSource; UNKNOWN for the job's processes. With one, there is no step */
    char *subject;
    gint64 values[METRIC_COUNT];
} SampleRecord;

/* A job's running totals for one GPU that it was given or used. Key: the stay, run and uuid. */
typedef struct {
    Record head;
    gint64 run;
    char *uuid;
    char *model;
    gint64 allocated;   /* boolean */
    gint64 shared;      /* boolean: at some time also another job's, or split by MIG */
    gint64 measured_us; /* for how long its utilisation was known */
    gint64 busy_us;     /* utilisation, summed over that time */
    gint64 peak_memory_bytes;
    gint64 capacity_bytes;
    gint64 energy_uj;
} GpuRecord;

/* Something that was lost, cut or estimated. It may name a stay, a job alone, or neither.
 * Key: those, run and cause. The count is a running total. */
typedef struct {
    Record head;
    gint64 run;
    char *cause; /* a stable code such as "events-lost" */
    char *detail;
    gint64 count;
} GapRecord;

/* What the runs of one executable used. Each list is sorted, has no repeats, and holds all that this run of
 * the agent has seen so far. Key: the stay, run and path, as for the executable's totals. */
typedef struct {
    Record head;
    gint64 run;
    char *path;
    char *system_package; /* the distribution's or conda's package that the file is from */
    char *system_version;
    GBytes *build_ids;    /* in hexadecimal; several if the file was replaced between runs */
    GBytes *libraries;    /* paths */
    GBytes *modules;      /* as the module system names them, such as "gromacs/2024.1" */
    GBytes *environments; /* the directories of conda and virtual environments */
    GBytes *scripts;      /* that it ran as an interpreter */
    GBytes *containers;   /* the images that it ran in */
} UsesRecord;

/* A language's package that an interpreter loaded.
 * Key: the stay, executable, language, name, version and path. */
typedef struct {
    Record head;
    char *executable;
    char *language; /* "python", "r", "octave", "matlab" or "julia" */
    char *name;     /* as its users install it */
    char *version;
    char *path; /* where it is installed */
} PackageRecord;

/* One run of a linker, at time_us. It has a stay if a job ran it, and else only a node, if that. Runs are
 * tied to it by build id. Key: the stay or node, build_id, watermark, uid and output. One without a job
 * gives way to one with a job that is no older and has the rest of its key. */
typedef struct {
    Record head;
    char *build_id;
    char *watermark; /* the id in the output's watermark */
    char *output;
    char *directory;
    gint64 uid; /* this and the next are the builder */
    char *user;
    char *compiler; /* this and the next are paths */
    char *linker;
    GBytes *arguments;        /* the link line */
    GBytes *static_libraries; /* this and the next are lists of paths */
    GBytes *shared_libraries;
    GBytes *functions; /* list of those taken from modules' libraries */
    GBytes *modules;   /* list */
} LinkRecord;

/* Kept as it came, for a later release to replay. */
typedef struct {
    Record head;
    GBytes *line;
} ForeignRecord;

/* Returns the struct of that kind, with one reference. The other functions take any of the structs. */
void *record_new(RecordKind kind);
void *record_copy(const void *record);
void *record_ref(const void *record);
void record_unref(void *record);

/* A new record about the same cluster, job, node and stay as `other`, with the same time. */
void *record_new_like(RecordKind kind, const void *other);

/* Gives each unknown field of `record` the value that it has in `other`, which is of the same kind. */
void record_fill(void *record, const void *other);

gboolean record_equal(const void *a, const void *b);

/* Roughly the memory that it holds. */
gsize record_size(const void *record);

#define auto_record __attribute__((cleanup(record_clear)))
void record_clear(void *pointer_to_record);

/* An array that holds a reference to each of its records. */
typedef GPtrArray RecordBatch;
RecordBatch *record_batch_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordBatch, g_ptr_array_unref)

/* Gives `batch` a reference to each of `records`. */
void record_batch_add_all(RecordBatch *batch, const RecordBatch *records);

/* The sum of record_size. */
gsize record_batch_size(const RecordBatch *batch);
