/* Slurm's jobs as a node sees them. `node` is the only one whose jobs count, or NULL for all. */
#pragma once

#include "scheduler/scheduler.h"
#include "scheduler/slurm/conf.h"

/* Ends with a zeroed entry, which is the only one if Slurm puts jobs in no cgroup. Free it with g_free. */
CgroupAnchor *slurm_anchors_new(const SlurmConf *conf, gboolean unified, const char *node);

/* These three are the functions of scheduler.h. `proc` is where procfs is mounted. */
gboolean slurm_locate(const char *path, const char *node, JobPlace *place);
char *slurm_name_job(const char *directory, const char *proc);
gboolean slurm_owns_process(const char *step, gint64 uid, const char *executable, GBytes *arguments);
