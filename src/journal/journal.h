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

/* Starts writing and delivering. */
void journal_start(Journal *journal);

/* A full journal is no failure of `append`: it drops what is worth least, which may be the new records
 * themselves, and counts that in gaps. In a burst, `append` waits a moment for a sink that is at work. */
RecordOutput journal_output(Journal *journal);

/* Writes what was offered, gives the sinks up to `timeout_us` to catch up, and frees the journal. Fails if
 * any record is still undelivered; the error says whether it waits on disk or was lost. Losses that
 * the sinks have been told of are no failure. */
gboolean journal_close(Journal *journal, gint64 timeout_us, GError **error);
