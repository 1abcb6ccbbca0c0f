/* Corrects the times of a node whose clock is wrong. Times are part of records' keys, so a stay must get the
 * same shift whenever it is sent, though the clock is set meanwhile or the agent restarts.
 *
 * The clock's past is kept as eras, in each of which it was wrong by one amount. A stay keeps to the clock
 * that it began under, and so has the shift of that era. It belongs to one thread. */
#pragma once

#include "base/clock.h"
#include "record/record.h"

/* A smaller error is left alone. */
#define SKEW_TOLERANCE_US (30 * SECOND_US)

typedef struct {
    gint64 real_us;
    gint64 boot_us;
} ClockReading;

static inline ClockReading clock_reading_now(void)
{
    return (ClockReading){g_get_real_time(), clock_boot_us()};
}

typedef struct Skew Skew;

/* Goes on from the file, if it is there. */
Skew *skew_open(const char *path, const char *boot_id, ClockReading now);
void skew_close(Skew *skew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Skew, skew_close)

/* Notices whether the clock was set. Returns whether its error is known. */
gboolean skew_observe(Skew *skew, ClockReading now);

/* The right time was `right_us` at some moment between the two readings. */
void skew_measure(Skew *skew, ClockReading before, gint64 right_us, ClockReading after);

/* The records or shifted copies, with a gap for each stay that is shifted. A scheduler's records stay as they
 * are. Only once the error is known. */
RecordBatch *skew_correct(Skew *skew, const RecordBatch *records);
