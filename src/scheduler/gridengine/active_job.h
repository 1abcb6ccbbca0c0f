/* A job's directory in a node's spool: active_jobs/JOB.TASK, with one below it for each task that
 * `qrsh -inherit` starts. A job that is no array is task 1 there. */
#pragma once

#include "record/record.h"

typedef struct {
    char *spool; /* the node's, which holds active_jobs and job_scripts */
    gint64 number, task;
    char *parallel_task; /* NULL for the job itself */
} ActivePath;

/* Goes by the path alone, which may be NULL. */
gboolean active_path_parse(const char *directory, ActivePath *path);
void active_path_clear(ActivePath *path);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ActivePath, active_path_clear)

/* The cgroup that Grid Engine made for that job, at or above `cgroup`, or NULL. */
char *active_path_find_cgroup(const ActivePath *path, const char *cgroup);

typedef struct {
    gint64 task;           /* 0 for a job that is no array */
    gint64 uid, gid;       /* the owner, and the group that marks its processes; either may be UNKNOWN */
    JobStateRecord *state; /* NULL for a parallel task; this and the next have no cluster */
    SubmissionRecord *submission; /* NULL for that, for a job without a script, and where it is lost */
    gboolean script_is_lost;
} ActiveJob;

/* Returns FALSE until the shepherd has started, and once the job is gone. May wait for the name service. */
gboolean active_job_read(const char *directory, ActiveJob *job);
void active_job_clear(ActiveJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ActiveJob, active_job_clear)
