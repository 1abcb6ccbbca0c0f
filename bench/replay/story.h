/* The life of a job, from the records that a real agent made of a real one. To make it last, its last minute
 * of steady work is told again and again. Each telling of the whole has other names, times and values. */
#pragma once

#include "record/record.h"

typedef struct Story Story;

/* `path` holds one job's wire lines. The story lasts `life_us` at most. */
Story *story_read(const char *path, gint64 life_us, GError **error);
void story_free(Story *story);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Story, story_free)

typedef struct {
    guint64 job; /* also seeds its values */
    char *node;
    gint64 start_us;
    GBytes *nodes; /* the list of all its nodes, in the one telling that has the scheduler's records */
} Telling;

/* Hands over the records from `from_us` to just before `to_us`. Each lasts only for the call. */
typedef void RecordTaker(void *context, const Record *record);
void story_tell(Story *story, const Telling *telling, gint64 from_us, gint64 to_us, RecordTaker *take,
                void *context);

/* Of the records before `to_us`, enough to give a store all their rows: the first of each key, but no sample.
 */
void story_summarise(Story *story, const Telling *telling, gint64 to_us, RecordTaker *take, void *context);

guint64 scramble(guint64 a, guint64 b);
