/* For schedulers that give a job one cgroup, with no steps in it. */
#pragma once

#include "scheduler/scheduler.h"

/* The values of such a scheduler's key `cgroup_controller`. */
#define CGROUP_CONTROLLERS "auto cpuacct memory cpuset freezer"

/* On v1, "auto" is the first of those that has an anchor at its top by now, or else cpuacct. Sets the
 * hierarchy of all the anchors. */
void plain_cgroups_choose(CgroupAnchor *anchors, const char *controller);

/* Whether one of the anchors is at the top of their hierarchy. */
gboolean plain_cgroups_exist(const CgroupAnchor *anchors);

/* Reads the names below an anchor, which is names[0]. Returns the job's id, and how many of the names lead to
 * its cgroup; or NULL. */
typedef char *PlainCgroupReader(char *const *names, guint *count, gboolean *provisional);

/* The anchor nearest the root holds, and none below a user's manager does. */
gboolean plain_cgroups_locate(const CgroupAnchor *anchors, PlainCgroupReader *reader, const char *path,
                              JobPlace *place);

/* Whether the last part of the path, which may be NULL, is one of the NULL-terminated names. */
gboolean plain_cgroups_is_program(const char *executable, const char *const *names);
