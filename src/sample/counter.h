/* Turns readings of a counter that can reset, wrap, stick or hold text into growth that has no spikes. */
#pragma once

#include "record/record.h"

/* Stands for a counter that could not be read. */
#define COUNTER_UNREAD G_MAXUINT64

typedef struct {
    guint64 most_per_second; /* faster growth is not believed */
    guint64 range;           /* where it starts again at 0; 0 if it does not */
} CounterLimits;

/* Starts zeroed. */
typedef struct {
    guint64 value;
    gint64 time_us;    /* of that value; 0 before the first */
    guint64 fell_from; /* if its last move was down, else 0 */
} Counter;

typedef struct {
    gint64 amount;   /* UNKNOWN while it cannot be read; the next reading makes up for that */
    gint64 since_us; /* 0 at the first reading */
    gboolean lost;   /* some growth will never be known */
} Growth;

Growth counter_advance(Counter *counter, const CounterLimits *limits, guint64 value, gint64 time_us);

/* A decimal number with nothing but space around it, or else COUNTER_UNREAD. `text` may be NULL. */
guint64 counter_parse(const char *text);

/* The same for a file that holds one number. */
guint64 counter_read(const char *directory, const char *name);

/* COUNTER_UNREAD if either is. */
guint64 counter_sum(guint64 a, guint64 b);
