/* A daemon's configuration through its reloads, and what it tells of them. */
#pragma once

#include "base/config.h"

typedef struct {
    const ConfigKey *fixed_keys; /* those that take a restart, as in config_changes.h */
    Config *config;              /* in effect */
    Config *next;                /* during a reload, once it is read */
    gint64 read_us;              /* when `config` was */
    gint64 begun_us;
    char *postponed; /* the fixed keys that the file has changed, or NULL */
    char *next_postponed;
    char *refusal;      /* why the latest reload was refused, or NULL */
    GPtrArray *retired; /* a sink that hangs outlives a reload, and may still read its configuration */
} Reload;

/* Loads the first configuration, as settings_load does. Clear it even after a failure. */
gboolean reload_init(Reload *reload, const char *path, const ConfigKey *fixed_keys, GError **error);
void reload_clear(Reload *reload);

void reload_begin(Reload *reload);

/* Reads the file into `next`, with the fixed keys as they are. Any one thread may call it. */
gboolean reload_read(Reload *reload, GError **error);

/* Unless there is a `refusal`, `next` has been put into effect and becomes `config`. */
void reload_end(Reload *reload, const GError *refusal);

/* Tells the log and the service manager that the daemon works, and at what. After a start or reload_end. */
void reload_announce(const Reload *reload, const char *status);
