/* What one executable has used so far, as sorted sets of bounded size. */
#pragma once

#include "record/record.h"

typedef enum {
    USES_BUILD_IDS,
    USES_LIBRARIES,
    USES_MODULES,
    USES_ENVIRONMENTS,
    USES_SCRIPTS,
    USES_CONTAINERS,
    USES_SET_COUNT
} UsesSet;

/* Holds each text of a job once, since its executables share most of theirs. It must outlive them. */
typedef struct UsesPool UsesPool;

UsesPool *uses_pool_new(void);
void uses_pool_free(UsesPool *pool);

/* How many texts found no room. */
gint64 uses_pool_count_cut(const UsesPool *pool);

typedef struct Uses Uses;

Uses *uses_new(UsesPool *pool);
void uses_free(Uses *uses);

/* NULL and an empty text add nothing. */
void uses_add(Uses *uses, UsesSet set, const char *text);
void uses_merge(Uses *uses, const UsesRecord *record);

/* Returns a new record without a head, or NULL if nothing was added since the last one. */
UsesRecord *uses_take_record(Uses *uses, const char *path, gint64 run);
