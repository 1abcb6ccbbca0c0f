/* A batch scheduler. Nothing outside this folder knows one by name.
 *
 * On the scheduler's host it makes submission and job state records, in threads of its own, so that a slow
 * spool or controller holds up nothing else. On a node it says which job a cgroup or a launcher belongs to.
 */
#pragma once

#include "base/cgroup.h"
#include "base/config.h"
#include "base/launcher.h"
#include "record/output.h"
#include "scheduler/summary.h"

typedef struct {
    const Config *config;
    const char *node;            /* from --node: record this node's jobs only. NULL for all on this machine */
    const char *state_directory; /* private, exists, and is this scheduler's to keep its progress in */
    RecordOutput output;
} SchedulerSettings;

/* A cgroup's place in a job. Paths are relative to the hierarchy's mount and start with a slash. */
typedef struct {
    char *job;            /* the raw id */
    gboolean provisional; /* `job` is only the cgroup's name: ask name_job for the real one */
    char *node;           /* NULL if the path does not say */
    gint64 uid;           /* UNKNOWN if the path does not say */
    char *job_path;       /* the cgroup that holds all of the job on this node */
    char *step;           /* NULL where the scheduler's own processes live, and none of the user's */
    char *step_path;      /* the cgroup whose counters are that step's */

    /* What holds a task's number in the environment that it is started with. Static; NULL for a step that has
     * no tasks. */
    const char *task_variable;
    gboolean has_one_task; /* all of the step is task 0 */
    char *task_cgroup;     /* its name, right below `step_path`; NULL if the path is in no task's */
    gint64 task;           /* its number if this is the path under v1's cpuacct, or else UNKNOWN; only with a
                              `task_cgroup` */

    gboolean lent_account; /* its processes' uid may not be its owner's, and so proves nothing */
} JobPlace;

void job_place_clear(JobPlace *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobPlace, job_place_clear)

/* For a scheduler whose jobs are known by descent, with or without a cgroup. A job is the programs that its
 * launcher's children execute and all that descends from those, wherever they move and whoever becomes their
 * parent. The launcher, and its children until their exec, are the scheduler's own; `owns_process` is asked
 * about each program that they start. The job's stay ends with its last launcher. */
typedef struct {
    const LauncherRule *rules; /* ends with a zeroed entry */

    /* Fills in `job`, `provisional`, `step` and, if known, `node`, `uid`, `has_one_task` and `lent_account`.
     * Returns FALSE if the launcher has no job that this agent records, and is then not asked again.
     *
     * While the answer is provisional, it is asked again when the job starts a program, every second, and
     * for 3 seconds after the launcher's end. A provisional job that has run nothing leaves no record. One
     * that has is held back for 30 seconds, and then keeps its provisional id, with a gap.
     *
     * Launchers that run at once and get the same id at the first asking are steps of one stay. */
    gboolean (*locate)(void *scheduler, const Launcher *launcher, JobPlace *place);

    /* Optional: `path` is the cgroup of a program that the launcher started. Returns the path of the cgroup
     * at or above it that the scheduler made for the job, or NULL if there is none. Limits and counters then
     * come from there, processes outside it are added, and those inside are the job's even if their descent
     * was not seen. No anchor is needed for it. */
    char *(*find_cgroup)(void *scheduler, const Launcher *launcher, const char *path);
    gboolean reuses_cgroups; /* so what one has counted before the job is left out */

    /* Optional: the supplementary group that only this launcher's job has, or UNKNOWN if that cannot be told
     * yet. It finds processes whose descent was not seen. For jobs that are running when the agent starts,
     * this and `locate` should have their answers by the end of `start`. */
    gint64 (*find_gid)(void *scheduler, const Launcher *launcher);
} Descent;

/* A file or directory that the agent reads on this host. */
typedef struct {
    char *path;          /* NULL if the scheduler's configuration lacks it */
    const char *holds;   /* such as "job scripts" */
    const char *advice;  /* for one that is not there */
    gboolean comes_late; /* the scheduler makes it when it first needs it, so only its parent must exist */
} SchedulerSource;

/* What this host is to the scheduler. The texts, but for the sources' paths, are static. */
typedef struct {
    gboolean is_controller;    /* the agent follows the scheduler's queue or log here */
    const char *node_daemon;   /* the process that runs jobs on a node, or NULL */
    gboolean node_sends_spool; /* a node makes submissions and job states too */
    const char *no_cgroups;    /* the cure, if the scheduler is set up to give jobs none */
    GArray *sources;           /* SchedulerSource */
} HostRole;

void host_role_add_source(HostRole *role, SchedulerSource source);
void host_role_clear(HostRole *role);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostRole, host_role_clear)

/* The functions of `descent`, and those from `cluster` to `publish`, are called by the recorder's thread
 * and must not wait. */
typedef struct {
    const char *name;
    const ConfigKey *keys;
    gboolean auxiliary;         /* it runs no batch jobs, so the agent goes on looking for one that does */
    const char *const *keepers; /* the process names of what it runs as root in a job's cgroups, or NULL */
    const Descent *descent;     /* may be NULL */

    /* Returns NULL, with no error, if this scheduler is not on the machine. Any thread may call it. One that
     * is not going to be started gets no state directory and no output. */
    void *(*open)(const SchedulerSettings *settings, GError **error);

    /* Begins to watch whatever of the scheduler is on this host, and logs one line about it. */
    gboolean (*start)(void *scheduler, GError **error);

    /* Optional, and needs no `start`. */
    void (*describe)(void *scheduler, HostRole *role);

    /* Optional, and needs no `start`: asks for the queue once, as the controller's agent does, and keeps
     * nothing. It gives up when `cancel` becomes readable. The error has the cure. */
    gboolean (*try_queue)(void *scheduler, int cancel, GError **error);

    const char *(*cluster)(void *scheduler);

    /* The cgroups below which jobs run here, ending with a zeroed entry. With `descent`, this and the next
     * two may be NULL. */
    const CgroupAnchor *(*anchors)(void *scheduler);

    /* Goes by a cgroup's path. Returns FALSE if it is in no job that this agent records. */
    gboolean (*locate)(void *scheduler, const char *path, JobPlace *place);

    /* The raw id for a provisional place, or NULL if it cannot be told yet. `directory` is where the job's
     * cgroup is in the file system. */
    char *(*name_job)(void *scheduler, const char *directory);

    /* Whether a process in a step, not started by one of the job's, is the scheduler's own. */
    gboolean (*owns_process)(void *scheduler, const char *step, gint64 uid, const char *executable,
                             GBytes *arguments);

    /* Optional: gets each report of a stay's totals, where only the node can tell a job's state. */
    void (*note_totals)(void *scheduler, const NodeTotalsRecord *totals);

    /* Optional: takes over a summary of its jobs on this node and of the mounts, whenever that changes. */
    void (*publish)(void *scheduler, NodeSummary *summary);

    /* With `publish`: the last summary of the agent's previous run, or NULL. Called once, after `start`. */
    NodeSummary *(*recall)(void *scheduler);

    /* Hands over what it still holds, and stops its threads. */
    void (*close)(void *scheduler);
} SchedulerType;

typedef struct {
    const SchedulerType *type;
    void *self;
} Scheduler;

HostRole scheduler_describe(const Scheduler *scheduler);

/* NULL-terminated. */
extern const SchedulerType *const scheduler_types[];
