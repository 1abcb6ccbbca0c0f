/* Random records, and all that a store makes of them. */
#pragma once

#include "store_fixture.h"

/* Few values, so that keys collide, times tie, and every rule of binding meets the others. */
void *chaotic_record(GRand *random);

/* Every job, with all its parts, also those that a later one with the same id hides from store_load_job. */
char *dump_store(Store *store);

/* A JobVisitor for a GString. */
gboolean dump_job(void *out, const Job *job, GError **error);

void assert_same_lines(const char *expected, const char *found, guint32 seed);
