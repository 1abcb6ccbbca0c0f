/* A journal with sinks that keep what they get, and records that can be told apart. */
#pragma once

#include "unit.h"

#include "base/clock.h"
#include "base/units.h"
#include "journal/journal.h"

/* For what must happen, however loaded the machine. */
#define PATIENCE_US (60 * SECOND_US)

typedef enum {
    PROBE_UP,
    PROBE_DOWN,
    PROBE_HUNG,
    PROBE_REFUSING,
} ProbeMode;

/* A sink. It rejects any batch with a record of job "poison" that is not a gap. */
typedef struct {
    GMutex lock;
    GCond changed;
    ProbeMode mode;
    RecordBatch *records; /* all but gaps, as they came */
    RecordBatch *gaps;    /* the latest of each key */
    guint calls;
    guint closings;
    gboolean takes_signals;
    const char *note; /* if set, a file that it saves at each delivery */
} Probe;

extern const SinkType probe_sink;

Probe *probe_new(ProbeMode mode);
void probe_free(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

void probe_set_mode(Probe *probe, ProbeMode mode);

/* Waits until `counter`, a member of the probe or the length of one, has reached `least`. */
void probe_await(Probe *probe, const guint *counter, guint least);

/* These two are for when the journal is closed. A NULL `job` or `cause` matches any. */
gint64 probe_missed(const Probe *probe, const char *job, const char *cause);
guint probe_count(const Probe *probe, RecordKind kind, const char *job);

/* Its time_us is `number`, and it holds about `bytes` of text that hardly compresses. `kind` is a sample, a
 * process or a submission: one of each worth. */
void *numbered_record(RecordKind kind, const char *job, gint64 number, gsize bytes);
gint64 record_number(const RecordBatch *batch, guint index);

/* Opens a journal with no sink, and the built-in rules for secrets. */
Journal *rig_try_open(const char *directory, gint64 max_bytes, GError **error);

/* Opens and starts one with the sinks "first" and "second", each unless it is NULL. */
Journal *rig_start(const char *directory, gint64 max_bytes, Probe *first, Probe *second);

/* Both take over the record. */
gboolean rig_try_append(Journal *journal, void *record, GError **error);
void rig_append(Journal *journal, void *record);
void rig_offer(Journal *journal, void *record);

/* The first expects every sink to catch up, and the second that one does not. */
void rig_close(Journal *journal);
void rig_close_behind(Journal *journal);

/* Opens the journal again, and returns a sink "first" that has had all that was left for it. */
Probe *rig_drain(const char *directory, gint64 max_bytes);

/* The paths of the segment files, sorted, and their size together. */
GPtrArray *rig_segments(const char *directory);
gint64 rig_segment_bytes(const char *directory);
