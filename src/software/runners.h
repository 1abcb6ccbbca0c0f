/* Whom one job's processes run as, and in which containers. */
#pragma once

#include "software/desk.h"

/* The process that did a thing. Files are read as its user, and in its mount namespace. */
typedef struct {
    int pid;
    gint64 uid;
    guint32 mount_namespace; /* 0 for that of its user's latest run */
} Runner;

typedef struct Runners Runners;

Runners *runners_new(const Desk *desk);
void runners_free(Runners *runners);

/* Returns the image that the run is in, or NULL. It lasts until the next call, and no longer than
 * `environment`. `identity` and `environment` may be NULL. */
const char *runners_note_run(Runners *runners, const Identity *identity, GBytes *environment);

/* FALSE if no run of that user is known, unless it is this process's own. */
gboolean runners_find_identity(const Runners *runners, Runner runner, Identity *identity);

/* NULL unless the namespace is a container's. */
const char *runners_find_image(const Runners *runners, guint32 mount_namespace);
