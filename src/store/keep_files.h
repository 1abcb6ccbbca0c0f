/* Which files, directories and failed calls a job keeps, over all its nodes. As in keep.h, choosing after
 * each batch ends the same as choosing once. */
#pragma once

#include "record/storage.h"

enum {
    /* Each stay keeps its own busiest, so that a wide job's hot file is seen on every node. They come out of
     * KEEP_HEAVIEST_FILES, down to half of that. */
    KEEP_FILES_OF_EACH_STAY = 4,
};

/* Each takes records of one job, and returns the set of those that are to go. It holds no references. */
GHashTable *keep_surplus_files(const RecordBatch *files);
GHashTable *keep_surplus_failed_calls(const RecordBatch *calls);
