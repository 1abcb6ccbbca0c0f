/* Adds the preload library's notes to the procfs source. A note counts only for a job of the user who owns
 * its file. */
#pragma once

#include "capture/capture.h"

typedef struct Collector Collector;

/* The settings must outlive it. `inotify` becomes readable when collecting is urgent. */
Collector *collector_new(const CaptureSettings *settings, int inotify, GError **error);
void collector_free(Collector *collector);

const char *collector_directory(const Collector *collector);

/* For each cgroup that the listener takes as a whole, with all below it. */
void collector_add_cgroup(Collector *collector, const CgroupEvent *event);

/* Before the listener hears of it, so that the cgroup's last notes still count. */
void collector_remove_cgroup(Collector *collector, GroupId group);

/* Reports what has been written. */
void collector_drain(Collector *collector);

/* Drains, and mends the EVENT_ALIVEs of a sweep that are yet to be reported. */
void collector_join_sweep(Collector *collector, GArray *events, gint64 began_us);

/* Whether a note or a sweep has lately told of this user's process. */
gboolean collector_knows(const Collector *collector, int pid);

/* Subtracts what the library itself has read and written, in all processes. */
void collector_discount(const Collector *collector, Usage *usage);
