/* The roll of the agents that have been heard from, and the clocks of their schedulers. It outlasts a
 * restart, so that a node that dies meanwhile is still missed. Safe from any thread. */
#pragma once

#include <glib.h>

typedef struct Roll Roll;

Roll *roll_open(const char *path);
void roll_close(Roll *roll);

/* `cluster` tells equal names apart, and may be NULL. */
void roll_note_node(Roll *roll, const char *cluster, const char *node);

void roll_note_clock(Roll *roll, const char *cluster, gint64 time_us);

/* The time by that cluster's scheduler, or else by this host. `cluster` may be NULL. */
gint64 roll_time_us(Roll *roll, const char *cluster);

/* Logs the nodes that have fallen silent or come back, and saves any change. From one thread. */
void roll_call(Roll *roll, gint64 silent_after_us);

typedef struct {
    guint nodes;
    guint silent;
} RollCount;

RollCount roll_count(Roll *roll);

typedef struct {
    char *cluster; /* NULL if its token names none */
    char *node;
    gint64 heard_us;
    gboolean silent;
} RollEntry;

/* A RollEntry for each node, with the one that was heard from last first. */
GArray *roll_list(Roll *roll);
