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

/* `cgroups` has a path on each line, behind whatever /proc/PID/cgroup puts before it. */
void tasks_place_by_cgroups(Process *process, const char *cgroups);

/* Where there are no cgroups for tasks. It leaves a process that has a task as it is. */
void tasks_place_by_environment(Process *process, GBytes *environment);

/* Tries both on what /proc says now, if the process has no task and this has not been tried. */
void tasks_look_up(Process *process);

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
