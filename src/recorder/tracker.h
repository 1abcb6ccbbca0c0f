/* Follows the processes of all jobs on the node from event to event. */
#pragma once

#include "recorder/process.h"

/* What a group is to its job. */
typedef struct {
    GroupId group;
    Stay *stay;
    Step *step;        /* NULL where the scheduler's own processes live, and once removed */
    gint64 removed_us; /* it is kept a while longer, to name who killed the last processes */
} Membership;

typedef struct {
    GHashTable *memberships; /* GroupId to Membership */
    GHashTable *processes;   /* ProcessId to Process */
    guint sweep;
} Tracker;

void tracker_init(Tracker *tracker);
void tracker_clear(Tracker *tracker);

void tracker_add_group(Tracker *tracker, GroupId group, Stay *stay, Step *step);
Membership *tracker_find_group(const Tracker *tracker, GroupId group);
void tracker_prune_groups(Tracker *tracker, gint64 removed_before_us);

Process *tracker_find(const Tracker *tracker, ProcessId id);

/* Starts to follow a process whose program is not known yet. */
Process *tracker_add(Tracker *tracker, ProcessId id, Stay *stay, Step *step, gint64 started_us);

/* Whether the event can be the first of a process. */
gboolean tracker_introduces(const ProcessEvent *event);

void tracker_take(Tracker *tracker, const ProcessEvent *event);

/* After a whole sweep, the processes that it missed are gone. After another, only those are whose pid is
 * free. */
void tracker_begin_sweep(Tracker *tracker);
void tracker_end_sweep(Tracker *tracker, gint64 began_us, gboolean whole);

/* Stops following the stay's groups and processes. If those are `gone`, their records say so. */
void tracker_drop(Tracker *tracker, Stay *stay, gboolean gone);
