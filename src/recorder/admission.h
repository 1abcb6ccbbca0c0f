/* The roster's listener: gives each group that capture reports its place in a stay. */
#pragma once

#include "recorder/roster.h"

/* The table for the roster's `cgroups`. */
GHashTable *admission_cgroups_new(void);

/* A stay for that group, which goes on from its checkpoint if the agent is starting. */
Stay *admission_begin_stay(Roster *roster, const Scheduler *scheduler, GroupId group, const JobPlace *place,
                           gint64 time_us);

/* Returns the group's step, which may be NULL. */
Step *admission_join(Roster *roster, Stay *stay, GroupId group, const JobPlace *place, gint64 time_us);

/* A step ends with its last group, and so does a stay. */
void admission_leave(Roster *roster, GroupId group);
