/* Times one round trip to a mount's server. A child process makes the calls, since they may never return. */
#pragma once

#include "record/storage.h"
#include "sample/mounts.h"

/* `enabled`, `interval`, `slow` and `timeout` in [health]. */
extern const ConfigKey probe_keys[];

/* The shared mounts, one for each file system. Free the array with g_ptr_array_unref. */
GPtrArray *probe_choose_mounts(MountTable *table);

typedef struct {
    MountHealth state;
    gint64 latency_us; /* for a hung mount, how long the probe has waited */
    const char *error; /* static; NULL unless it is failing */
} ProbeResult;

typedef struct {
    const Config *config;
    int pid;
    int answer; /* becomes readable once probe_check has the result */
    gint64 started_us;
} Probe;

/* The folder for locks in the data directory's `state`. */
#define PROBE_LOCKS "probes"

/* Probes that are given the same `lock_directory` take turns on a mount, so that no more than one can be
 * stuck in it, whichever program began them. It may be NULL. */
gboolean probe_start(Probe *probe, const Config *config, const Mount *mount, const char *lock_directory,
                     GError **error);

/* Never waits. Returns FALSE while it is too early to tell, or if the child was killed. A probe that finds
 * its mount hung goes on, and any other has ended, with a `pid` of 0. */
gboolean probe_check(Probe *probe, ProbeResult *result);

/* Ends a probe, if it has not ended, without waiting for it. */
void probe_abandon(Probe *probe);
