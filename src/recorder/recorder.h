/* Folds the events and counters of this machine's jobs into bounded records. It works in the default main
 * context, and sleeps while no job runs. */
#pragma once

#include "recorder/roster.h"

/* `interval` and `task_interval` in [sample]. */
extern const ConfigKey recorder_keys[];

typedef struct {
    const Config *config;
    RecordOutput output;
    const char *node;            /* for jobs whose cgroup does not name one; NULL for the host's name */
    const char *state_directory; /* private and existing, for checkpoints; NULL for none */
    const Scheduler *schedulers; /* ends with a zeroed entry; NULL to record a launched command instead */
    const Inspector *inspector;  /* NULL to record no software */
} RecorderSettings;

typedef struct Recorder Recorder;

/* Picks up the jobs that are running. All that the settings point to must outlive it. */
Recorder *recorder_new(const RecorderSettings *settings, GError **error);

/* Reports what it holds. Running jobs stay open, for the next run of the agent. */
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

Roster *recorder_roster(Recorder *recorder);

/* Stops its work in the main context, for good. */
void recorder_halt(Recorder *recorder);

/* Runs the main context until the stay's software has been looked up, or that has taken too long. */
void recorder_await_survey(Stay *stay);

/* Makes it look at its roster, after a change that no capture event announced. */
void recorder_wake(Recorder *recorder);
