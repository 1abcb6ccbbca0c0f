/* The tasks of a step: which processes are whose, and a series of samples for each. */
#pragma once

#include "record/json.h"
#include "recorder/process.h"

enum {
    MOST_SAMPLED_TASKS = 4096
};

struct Task {
    gint64 number; /* UNKNOWN for the one that stands for all that are over the limit */
    Meter meter;
    gint64 started_us;
    gint64 ended_us; /* when the last of its processes did, so far */
    gint64 sampled_us;
    gboolean changed; /* it has run a program since its last sample */
};

/* For a step's `tasks`. */
GPtrArray *tasks_new(void);

/* NULL if the step has none of that number. */
Task *tasks_find(const Step *step, gint64 number);

/* For a process that is new in its step. `parent` may be NULL. */
void tasks_inherit(Process *process, const Process *parent);

/* Finds the task of a process that has none, and the task's cgroup. `cgroups` is the text of
 * /proc/PID/cgroup. Both it and the environment may be NULL. */
void tasks_place(Process *process, const char *cgroups, GBytes *environment);

/* Likewise with what /proc says now, if the process has no task and this has not been tried. */
void tasks_look_up(Process *process);

/* The process is at that place, in the hierarchy that counts CPU time. */
void tasks_note_cgroup(const Process *process, const JobPlace *place);

/* Reads the cgroups of the tasks that tasks_queue_samples will sample. A sweep must follow. */
void tasks_read_cgroups(Stay *stay, gboolean all);

/* Reads the cgroup of the task at that place, which is about to go. */
void tasks_read_ending(const Stay *stay, const Step *step, const JobPlace *place);

void tasks_prepare_sweep(const Step *step);

/* As meter_reconcile, if asked, and meter_settle. */
void tasks_settle(const Step *step, gboolean reconcile);

/* Samples the tasks that have ended, and the new ones or all of those that run. */
void tasks_queue_samples(Stay *stay, const Step *step, gboolean all, gint64 now_us);

/* For checkpoints. */
json_t *tasks_to_json(const Step *step);
void tasks_resume(Step *step, const json_t *saved);
