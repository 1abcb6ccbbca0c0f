/* The makers of an agent's records: the schedulers that it finds, and the recorder of their jobs. */
#pragma once

#include "agent/herald.h"
#include "base/log.h"

typedef struct {
    const Config *config;
    const char *data_directory;
    const char *node; /* from --node, or NULL */
    const Inspector *inspector;
    RecordOutput output;

    gint only_node; /* as in SinkSettings */
    gboolean is_controller;
    GArray *schedulers; /* Scheduler; NULL while it is stopped */
    Herald *herald;
    Recorder *recorder;      /* NULL while there is no scheduler */
    gboolean may_go_without; /* a scheduler that is broken, if there is another. So it is after a start */
    LogFault search_fault;
} Recording;

/* The fields down to `output` are the caller's to set. Stop it even after a failure. */
gboolean recording_start(Recording *recording, GError **error);

/* Opens those of the `types` that are on the machine. They end with NULL, and none may be open already. */
gboolean recording_add(Recording *recording, const SchedulerType *const *types, GError **error);

/* Running jobs stay open, and the next start goes on from their checkpoints. */
void recording_stop(Recording *recording);

/* Whether it takes a stop and a start to follow `next`. */
gboolean recording_is_outdated(const Recording *recording, const Config *next);

/* Whether a start would accept the configuration, as far as that shows without one. Any thread may call it.
 */
gboolean recording_try(const Config *config, const char *node, GError **error);
