/* A RecordOutput that keeps what a scheduler's threads append, and can refuse or stall. */
#pragma once

#include "record/output.h"

typedef enum {
    COLLECTOR_ACCEPTS,
    COLLECTOR_REFUSES,
    COLLECTOR_STALLS, /* append does not return until the mood changes */
} CollectorMood;

typedef struct Collector Collector;

Collector *collector_open(void);
void collector_close(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_close)

RecordOutput collector_output(Collector *collector);
void collector_set_mood(Collector *collector, CollectorMood mood);

/* The two that wait fail the test after a minute. */
void collector_await_rebuffs(Collector *collector, guint appends_refused_or_stalled);
void collector_await(Collector *collector, RecordKind kind, guint count);

guint collector_count(Collector *collector, RecordKind kind);

/* The latest record of that kind about the job, or NULL. It lives as long as the collector. */
const void *collector_last(Collector *collector, RecordKind kind, const char *job);

/* The record of that kind that came as number `index`, from 0. */
const void *collector_nth(Collector *collector, RecordKind kind, guint index);
