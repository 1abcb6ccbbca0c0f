/* A roster under a made-up scheduler, driven by made-up events. */
#pragma once

#include "unit.h"

#include "recorder/roster.h"

typedef struct {
    Roster roster;
    CaptureListener listener;
    RecordBatch *sent;
    char *directory;
    const char *known_name; /* what the scheduler says of a provisional job */
} RosterRig;

extern RosterRig rig;
extern const Descent roster_rig_descent;

void roster_rig_open(void);
int roster_rig_set_up(void **state);
int roster_rig_tear_down(void **state);
Stay *roster_rig_add_cgroup(GroupId group, const char *path);
ProcessEvent roster_rig_event_of(EventType type, GroupId group, ProcessId process);
void roster_rig_start(GroupId group, ProcessId process, const char *executable, gint64 uid);
void roster_rig_end(GroupId group, ProcessId process, gint64 cpu_us, SignalSender sender);
void roster_rig_close_stay(Stay *stay);
guint roster_rig_count_sent(RecordKind kind);
const void *roster_rig_last_sent(RecordKind kind);
gint64 roster_rig_gap_count(const char *cause);

#define RIGGED(name) cmocka_unit_test_setup_teardown(name, roster_rig_set_up, roster_rig_tear_down)
