/* The jobs on this node: begins and ends their stays as their cgroups or launchers come and go, and sends
 * their reports.
 */
#pragma once

#include "base/log.h"
#include "recorder/observer.h"
#include "recorder/tracker.h"

struct Roster {
    Host host;
    Tracker tracker;
    const Scheduler *schedulers;
    char *state_directory;
    GPtrArray *stays;
    GHashTable *cgroups;   /* GroupId to each cgroup of a job, also of one that has no stay now */
    GHashTable *launchers; /* GroupId to each JobLauncher that is alive */
    GHashTable *job_gids;  /* each that has marked a job's processes */
    gint64 swept_us;
    gint64 tick_us; /* when the tick that is under way began, or 0 */
    gboolean watching_files;
    gboolean has_closed;    /* a stay, since it was last tidied */
    GPtrArray *checkpoints; /* not resumed yet; NULL once the jobs that were running have been found */
    LogFault checkpoint_fault;
};

/* `host` must be filled in already. */
void roster_init(Roster *roster, const Scheduler *schedulers, const char *state_directory);

/* Reports on the stays that are left, and keeps their checkpoints. */
void roster_clear(Roster *roster);

CaptureListener roster_listener(Roster *roster);

/* Asks the scheduler for the id of a stay that is provisional. */
void roster_try_naming(Roster *roster, Stay *stay);

/* After the capture's first drain: closes the jobs and steps that ended while the agent was down. */
void roster_end_catching_up(Roster *roster);

Stay *roster_add_stay(Roster *roster, const char *cluster, const JobPlace *place, gint64 now_us);

/* A stay that is not among the keys of `known`, or NULL. All that it has returned must be among them. */
Stay *roster_find_new(const Roster *roster, GHashTable *known);

/* Returns FALSE if some processes may have been left out. A tick has one sweep, however many stays want one.
 */
gboolean roster_sweep(Roster *roster);

/* Right after a whole sweep: ends the stay if its cgroups are still there, but empty. A process that enters
 * them later begins another. */
void roster_end_if_empty(Roster *roster, Stay *stay, gint64 swept_us);

void roster_watch_files(Roster *roster, gboolean on);

/* Removes the last reports that have had their time to reach the journal, and gives back the memory of stays
 * that have ended. */
void roster_tidy(Roster *roster);

/* Sends what is queued, with the totals and the processes that are due. */
void roster_report(Roster *roster, Stay *stay);

/* Sends the last report of a stay that has ended, and frees it. */
void roster_close_stay(Roster *roster, Stay *stay);
