/* The cgroup of a job that is known by descent, if it has one. It is found through the job's processes. Some
 * of those may be outside it, and it may have served earlier jobs. */
#pragma once

#include "recorder/process.h"

/* For a new stay, which may have its cgroup from a checkpoint. */
void slot_prepare(Stay *stay, const Launcher *launcher);

/* Whether any stay's cgroup is still its own. */
gboolean slot_is_held(const Stay *stay);

/* Looks where the process has been since that time, which may give its stay a cgroup. */
void slot_place(Process *process, const Launcher *launcher, gint64 since_us);

/* After a sweep: tries the programs that the step's launcher has started. */
void slot_seek(Stay *stay, const Step *step, const Launcher *launcher);

/* After a sweep: adds the use of the processes outside the cgroup to that of the cgroup. */
void slot_add_outside(Stay *stay);
