/* How a scheduler's users ask for things, so that advice can be in their own terms. */
#pragma once

#include "record/record.h"

/* What a job asks for. Each figure is the whole job's, or UNKNOWN. */
typedef struct {
    gint64 nodes;
    gint64 cpus;
    gint64 memory_bytes;
    gint64 gpus;
    gint64 time_limit_us;
} Wish;

#define WISH_UNKNOWN ((Wish){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

/* The options that ask for the known figures of `wish` in place of what `job` had, such as "--mem=12G" or
 * "request_memory = 12GB". NULL where the job's scheduler has none, as for `jobtrail run`. */
char *dialect_spell(const JobStateRecord *job, const Wish *wish);
