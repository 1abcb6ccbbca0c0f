/* A live process of a job, and the program that it runs now. */
#pragma once

#include "recorder/stay.h"

typedef struct Task Task;

/* One program in one process: what a ProcessRecord describes. */
typedef struct {
    gint64 number; /* 0 until the program is known, and for the scheduler's own processes */
    gint64 parent_number;
    Executable *executable; /* may be NULL with a number, after a restart of the agent */
    GBytes *paths;          /* list: the executable's and, if known, the directory's */
    GBytes *arguments;
    GBytes *long_arguments;       /* a linker's or a compiler's, where `arguments` has only their start */
    gboolean arguments_cut;       /* even the longer of the two */
    gsize text_bytes, link_bytes; /* what it has taken of the stay's room for each */
    gboolean forked;
    gboolean claimed; /* by the preload library */
    gint64 started_us;
    Usage usage;
    gint64 peak_bytes;
    gboolean sent; /* as running, so its end must be sent too */
    gboolean changed;
    gint64 refresh_us;
    gboolean wants_environment, starts_step;
    gint64 maps_due_us;         /* when to look up its libraries, which no event has brought; 0 for never */
    GBytes *ancestors;          /* only for a linker: list of their executables */
    int outermost_pid;          /* likewise */
    GBytes *environment;        /* likewise */
    GBytes *compiler_arguments; /* likewise, of the nearest compiler among them */
} Run;

typedef struct {
    ProcessId id;
    int parent_pid;
    ProcessId parent; /* 0 unless that is in the same job */
    gint64 uid;
    guint32 mount_namespace; /* as last heard of; 0 if it has not been */
    Stay *stay;
    Step *step;
    Task *task; /* may be NULL */
    gboolean task_sought;
    gboolean born_in_step; /* as is a task's prolog, before the task has a number */
    GList link;            /* in the stay's `processes` */
    gboolean schedulers_own;
    gboolean claimed; /* only its user has told of it so far */

    guint64 image;
    gint64 known_us;   /* older news of it is stale */
    gboolean doubtful; /* the next sweep that finds another image is believed */
    gboolean ending;   /* the last sweep found it without memory */
    guint sweep;       /* the last that saw it */

    Usage counted;
    Delays delays;             /* counted, too */
    gboolean resumed;          /* from a checkpoint, and not counted since */
    gint64 earlier_peak_bytes; /* of the programs that it ran before */
    gint64 own_peak_bytes;     /* without mapped files, over all its programs */
    gint64 file_bytes;         /* the most seen under this program */
    PeakSpan span;
    Run run;

    /* Only in a stay by descent, whose processes need not be in its cgroup. */
    gint64 inside_us;       /* since when it is known to be; 0 if it is not */
    gboolean cgroup_sought; /* through this process */
    gint64 outside_cpu_us;  /* what has been added to the cgroup's count */
    gint64 swept_anonymous_bytes, swept_shared_bytes;
} Process;

Process *process_new(ProcessId id, Stay *stay, Step *step, gint64 started_us);

/* Leaves its stay. Its run must have been ended, unless the agent is stopping. */
void process_free(Process *process, gint64 ended_us);

/* It leaves its task. */
void process_set_step(Process *process, Step *step);
void process_set_task(Process *process, Task *task);

/* Adds what is new in the event to the run, the executable, the task, the step and the stay. */
void process_count(Process *process, const ProcessEvent *event);

/* Likewise for an EVENT_ALIVE, which also adds to the sums of its sweep. */
void process_count_swept(Process *process, const ProcessEvent *event);

/* Gives it a run of its parent's program. */
void process_inherit(Process *process, const Process *parent);

/* Gives it a run of that program. A run that has its number already keeps it. */
void process_begin(Process *process, const Program *program, gboolean forked, gint64 started_us);

/* For a run that has its executable, and no text yet. They return whether its record has the text whole. */
gboolean process_keep_text(Process *process, const Program *program);
gboolean process_share_text(Process *process, const Process *parent);
void process_clear_text(Process *process);

/* A reference for a linker's run to keep, or NULL if the stay has no room left for such. */
GBytes *process_hold_for_link(Process *process, GBytes *text);

/* Queues the environment if the run wants it. It may be NULL. */
void process_keep_environment(Process *process, GBytes *environment, gboolean cut);

Runner process_runner(const Process *process);

/* Its executable's part of the survey, or NULL. */
Surveyed *process_surveyed(const Process *process);

const char *process_executable(const Process *process);

/* May be NULL. */
GBytes *process_longest_arguments(const Process *process);

typedef struct {
    ProcessOutcome outcome;
    gint64 time_us;
    gint64 exit_code, signal, killer, killer_uid, killer_pid;
    const char *killer_executable;
} RunEnd;

RunEnd run_end_new(ProcessOutcome outcome, gint64 time_us);

/* For process_end_run. */
void process_keep_ended(Process *process, const RunEnd *end);

/* Ends the run, if it has one, and keeps its record if that is worth keeping. */
void process_end_run(Process *process, const RunEnd *end);

/* Queues the run as running, if it is worth keeping and it is time to. */
void process_refresh(Process *process, gint64 now_us);

/* How long after that, at that age, it is time again. */
static inline gint64 process_refresh_pause_us(gint64 age_us)
{
    return MIN(2 * age_us, 10 * G_TIME_SPAN_MINUTE);
}
