/* A bounded, checksummed, append-only queue of records on disk, with a cursor and a thread for each sink.
 * Delivery is at least once. One process at a time has a journal open. */
#pragma once

#include "record/output.h"
#include "record/redact.h"
#include "sink/sink.h"

/* `max_size` in [journal]. */
extern const ConfigKey journal_keys[];

typedef struct Journal Journal;

/* Makes the directory if need be, and recovers from a crash. `redactor` must outlive the journal. */
Journal *journal_open(const char *directory, gint64 max_bytes, Redactor *redactor, GError **error);

/* Takes over an open sink, also when it fails. `name` names its cursor. Only before journal_start, and
 * before any record: a sink is told only of the losses after it was added. */
gboolean journal_add_sink(Journal *journal, const char *name, const SinkType *type, void *sink,
                          GError **error);

/* How a sink is served. Without it: at once, about 2 MiB at a time, and as docs/journal.md says when full. */
typedef struct {
    gint64 interval_us; /* it gets a batch only this often, unless a full one waits or the journal closes */
    gsize batch_bytes;  /* a full batch, by record_size; 0 for the default. Four of them may wait in memory */
    gboolean vital;     /* a full journal refuses new records rather than drop what this sink lacks */
} SinkService;

/* What suits the store of a server. */
extern const SinkService server_store_service;

/* For a sink that was added under that name. Only before journal_start. */
void journal_set_service(Journal *journal, const char *name, const SinkService *service);

/* Starts writing and delivering. */
void journal_start(Journal *journal);

/* A full journal is no failure of `append`: it drops what is worth least, which may be the new records
 * themselves, and counts that in gaps. With a vital sink it fails instead, with ERROR_TIMEOUT.
 * In a burst, `append` waits a moment for a sink that is at work. Threads that append together share a flush.
 */
RecordOutput journal_output(Journal *journal);

/* The zstd frame that exactly a batch's records were decoded from, so that they need not be encoded again. */
typedef struct {
    GBytes *frame;
    gboolean doubted; /* the records have been through record_doubt_owner since */
} SentLines;

/* Like `append`, for a batch that another program sent. `lines` may be NULL. */
gboolean journal_receive(Journal *journal, RecordBatch *batch, const SentLines *lines, GError **error);

/* The same without waiting. `done` is called once, with NULL if the records are on disk: from any thread,
 * perhaps before this returns, and at the latest by journal_close. It must be quick, and not use the journal.
 */
typedef void JournalDone(void *context, const GError *error);
void journal_receive_later(Journal *journal, RecordBatch *batch, const SentLines *lines, JournalDone *done,
                           void *context);

typedef struct {
    const char *name; /* lasts as long as the journal */
    gint64 bytes;     /* of the segments that it has yet to get */
    gint64 age_us;    /* at most this long ago, the oldest of that was written; 0 if there is none */
    gboolean failing; /* its latest delivery failed */
} SinkLag;

/* A SinkLag for each sink. Safe from any thread. */
GArray *journal_lags(Journal *journal);

/* Why the latest delivery failed, or NULL, for the sink at that place in journal_lags. */
char *journal_dup_obstacle(Journal *journal, guint sink);

/* Writes what was offered, gives the sinks up to `timeout_us` to catch up, and frees the journal. Fails if
 * any record is still undelivered; the error says whether it waits on disk or was lost. Losses that
 * the sinks have been told of are no failure. */
gboolean journal_close(Journal *journal, gint64 timeout_us, GError **error);
