/* One job's time on this node: its steps, its totals, and the records that wait for the next report.
 * Times are on the boot clock. */
#pragma once

#include "recorder/host.h"
#include "recorder/meter.h"
#include "recorder/peak.h"
#include "recorder/shortlist.h"
#include "scheduler/scheduler.h"
#include "software/survey.h"

enum {
    MOST_EXECUTABLES = 4096,
    MOST_SAMPLED_STEPS = 2000,
    RECENT_ENDS = 64
};

#define OTHER_EXECUTABLES "(others)"

typedef enum {
    GAP_EVENTS_LOST,
    GAP_AGENT_LATE,
    GAP_AGENT_DOWN,
    GAP_SHORT_PROCESSES_MISSED,
    GAP_HOOKS_REFUSED,
    GAP_MEMORY_ESTIMATED,
    GAP_ARGUMENTS_CUT,
    GAP_ENVIRONMENT_CUT,
    GAP_ENVIRONMENTS_NOT_KEPT,
    GAP_EXECUTABLES_MERGED,
    GAP_STEPS_NOT_SAMPLED,
    GAP_TASKS_NOT_SAMPLED,
    GAP_TASKS_UNKNOWN,
    GAP_JOB_UNNAMED,
    GAP_PROCESSES_LEFT_RUNNING,
    GAP_PROCESSES_UNREAD,
    GAP_LIBRARIES_MISSED,
    GAP_SOFTWARE_UNREAD,
    GAP_SOFTWARE_CUT,
    GAP_CAUSE_COUNT,
} GapCause;

typedef struct {
    char *name; /* NULL for the only step of a launched command */
    Meter meter;
    int cgroups;
    int members;             /* tracked processes, the scheduler's included */
    gint64 scheduler_cpu_us; /* in the cgroup around its own, if that is not the job's */
    gint64 started_us;
    gint64 ended_us;
    gboolean has_run;   /* any of the user's programs */
    gboolean has_begun; /* with one that the scheduler started itself, unlike a task's prolog */
    enum {
        SAMPLING_UNDECIDED,
        SAMPLING_ON,
        SAMPLING_OFF
    } sampling;
    gboolean was_found;        /* running, when the agent started */
    const char *task_variable; /* this and the next are as in JobPlace */
    gboolean has_one_task;
    GPtrArray *tasks; /* Task */
} Step;

typedef struct {
    ExecutableRecord *totals; /* without its head */
    gboolean changed;
    Surveyed *surveyed; /* may be NULL */
    gboolean is_linker;
} Executable;

typedef struct {
    Host *host;
    const Scheduler *scheduler; /* NULL for a launched command */
    Record *head;               /* a record that names the stay */
    gint64 clock_offset_us;     /* from the boot clock to real time; fixed, so that times keep their order */
    gint64 stamped_us;

    GroupId group;   /* of the job's cgroup, or of its first launcher */
    char *directory; /* of its cgroup; may be NULL */
    CgroupMounts mounts;
    gboolean provisional; /* the head's job is not yet the scheduler's id */
    gint64 nameless_since_us;
    int cgroups;     /* or launchers */
    int slot_holder; /* the pid of a launcher after whose end the cgroup is another job's, or 0 */
    gint64 started_us;
    gint64 active_us; /* when any process was last seen in its cgroups; 0 if none has been */
    gint64 ended_us;  /* 0 until its cgroups are gone or empty */
    gint64 uid;
    gboolean lent_account;     /* `uid` is only what it runs as, and its records name no owner */
    gboolean owner_is_certain; /* its scheduler names the owner, who may be root */

    Meter meter;
    Peak peak;
    GPtrArray *steps;
    gint64 ended_steps_cpu_us;
    int sampled_steps, sampled_tasks;
    gboolean incomplete; /* processes have gone unseen since the last sample */
    gboolean preloaded;  /* the preload library has told of some of its processes */
    gboolean must_read;  /* its cgroups may be about to go */
    gint64 sampled_us;
    gint64 next_early_sample_us;

    GQueue processes;
    gint64 last_number;
    gint64 process_count;
    gint64 oom_kills;         /* seen in this run */
    gint64 foreign_oom_kills; /* that its cgroup has counted for earlier jobs */
    gint64 earlier_oom_kills; /* reported by earlier runs */
    struct {
        gint64 read, written;
    } earlier_file_bytes, sampled_file_bytes; /* the job's series goes on from the first after a restart */
    gint64 nameless_cpu_us;                   /* seen, but in processes whose program was not */
    gint64 environments;
    gsize environment_bytes;
    gsize text_bytes;        /* the paths and arguments that its processes hold */
    gsize link_bytes;        /* what they hold for links */
    gsize linked_bytes;      /* the long lines that they have passed on to its survey */
    gint64 link_cuts;        /* how often they found no room to hold more */
    GHashTable *executables; /* path to Executable */
    Shortlist shortlist;
    Survey *survey; /* may be NULL */

    /* A signal's sender has often ended by the time that its victim does. */
    struct {
        ProcessId process;
        const char *executable;
    } recent_ends[RECENT_ENDS];
    guint recent_end_count;

    gint64 gaps[GAP_CAUSE_COUNT], gaps_sent[GAP_CAUSE_COUNT];
    GArray *other_gaps; /* for stay_report_gap */
    RecordBatch *outbox;
    gsize outbox_bytes;
} Stay;

Stay *stay_new(Host *host, const char *cluster, const JobPlace *place, gint64 started_us);

/* Only once it has no processes. */
void stay_free(Stay *stay);

/* The step of that name that still has a cgroup, or else a new one. */
Step *stay_step(Stay *stay, const char *name, const char *path, gint64 now_us);

Executable *stay_executable(Stay *stay, const char *path);

void stay_note_owner(Stay *stay, gint64 uid);

/* Whether files may be read as that uid for this stay. Root's helpers run in other users' jobs too. */
gboolean stay_has_owner(const Stay *stay, gint64 uid);

static inline gboolean stay_is_by_descent(const Stay *stay)
{
    return group_is_lineage(stay->group);
}

/* A launcher that has neither a known job nor a process may never get one. */
static inline gboolean stay_is_idle(const Stay *stay)
{
    return stay_is_by_descent(stay) && stay->provisional && !stay->active_us;
}

static inline gint64 stay_real_us(const Stay *stay, gint64 boot_us)
{
    return boot_us + stay->clock_offset_us;
}

/* Takes over a record whose head is empty but for its time. Without one, it gets the time of the report. */
void stay_queue(Stay *stay, void *record);

/* Queues an empty sample, for the caller to fill in. */
SampleRecord *stay_queue_sample(Stay *stay, gint64 time_us);

/* Queues a sample of zeros for the counters that `first` has, so that `first` gives a rate. */
void stay_begin_series(Stay *stay, const SampleRecord *first, gint64 time_us);

typedef struct {
    const char *code;
    const char *detail;
} GapText;

/* For an observer's own gaps: queues the running count if it has changed. `text` is static. */
void stay_report_gap(Stay *stay, const GapText *text, gint64 count);

/* That changes what a gap says, which may have been sent already. */
void stay_note_preloaded(Stay *stay);

/* Queues the gaps that have grown, completes each record's head, offers them all, and returns them. */
RecordBatch *stay_send(Stay *stay, gint64 now_us);
