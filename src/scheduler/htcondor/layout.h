/* HTCondor's own cgroups and programs on a node. */
#pragma once

#include <glib.h>

/* The slot's cgroup at or above `path`, or NULL. `base` is BASE_CGROUP. */
char *condor_slot_cgroup(const char *base, const char *path);

/* Whether a program that a starter runs is one of the plugins in `libexec` that fetch a job's files. */
gboolean condor_is_transfer_plugin(const char *libexec, GBytes *arguments);

/* Whether it is the starter's removal of a job's directory, which it tries as the owner where root fails. */
gboolean condor_is_clean_up(const char *executable, GBytes *arguments);
