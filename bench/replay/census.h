/* Counts of what was sent or is stored, to be compared. */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 stays;
    gint64 samples;
    gint64 values;
    guint64 checksum; /* of the samples' times and values, in any order */
} Census;

void census_add_sample(Census *census, gint64 time_us, const gint64 *values);
gboolean census_of_store(const char *directory, Census *census, GError **error);

/* As members of a JSON object. */
void census_print(const Census *census);
