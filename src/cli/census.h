/* Counts what a store answers with, by cluster and by the day on which each job was submitted. */
#pragma once

#include <jansson.h>

#include "store/store.h"

typedef struct Census Census;

/* Reads the whole store, and tells of its progress on standard error, where it calls the store `name`. */
Census *census_take(Store *store, const char *name, GError **error);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* For how many counts `census` has more than `other`. Adds a line for each of the first few to `lines`. */
guint census_count_excesses(const Census *census, const Census *other, GString *lines);

/* An object with the sum of each count. */
json_t *census_sums(const Census *census);
