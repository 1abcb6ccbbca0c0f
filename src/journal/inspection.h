/* Looks at a journal's files without its lock, and changes nothing. Its program may be at work meanwhile. */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 bytes;      /* of all segments */
    gint64 written_us; /* when one last changed, or UNKNOWN */
} JournalExtent;

/* Fails with ERROR_NOT_FOUND if there is no journal, and ERROR_INVALID if its format is unknown. */
gboolean journal_measure(const char *directory, JournalExtent *extent, GError **error);

typedef struct {
    gint64 waiting;     /* records that it has yet to get */
    gint64 lost;        /* records that it never will, and has not been told of */
    gint64 rejected_us; /* when it last rejected one, or UNKNOWN */
} SinkDebt;

/* Of the job with that raw id, or of all if `job` is NULL. Returns FALSE if the journal knows no such sink.
 */
gboolean journal_find_debt(const char *directory, const char *sink, const char *job, SinkDebt *debt);
