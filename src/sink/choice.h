/* Which kinds of record a sink takes: the key `records` of its section. */
#pragma once

#include "sink/sink.h"

typedef guint32 RecordChoice;

#define CHOICE_OF(kind) ((RecordChoice)1 << (kind))
#define CHOICE_ALL_KINDS (CHOICE_OF(RECORD_KIND_COUNT) - 1)
#define CHOICE_JOB CHOICE_OF(RECORD_KIND_COUNT)         /* "job": the summary of a finished job */
#define CHOICE_RUNNING CHOICE_OF(RECORD_KIND_COUNT + 1) /* "running": that of a running one */

/* `records` has names between spaces or commas, or "all" for all that the type has `offered`. Without the
 * key, or without a [sink.NAME] section, the result is `fallback`. Returns 0 on failure. */
RecordChoice record_choice_read(const SinkSettings *settings, RecordChoice offered, RecordChoice fallback,
                                GError **error);

static inline gboolean record_choice_takes(RecordChoice choice, const void *record)
{
    return (choice & CHOICE_OF(((const Record *)record)->kind)) != 0;
}

/* Those that it takes, as a batch to unref and not to change. */
RecordBatch *record_choice_apply(RecordChoice choice, const RecordBatch *batch);
