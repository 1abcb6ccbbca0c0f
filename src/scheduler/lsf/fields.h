/* The fields of one line of lsb.acct. A text is in quotes, and a quote in it is doubled, so no user's text
 * can pass for a field or a line. */
#pragma once

#include <glib.h>

typedef struct {
    const char *text;
    gboolean quoted;
} LsfField;

/* LsfField, which point into the line. Unless `ended`, a last field that may be cut is left out. */
GArray *lsf_fields_split(char *line, gboolean ended, GError **error);

/* NULL or UNKNOWN where there is no such field, or it is of the other kind. */
const char *lsf_text(const GArray *fields, gsize index);
gint64 lsf_number(const GArray *fields, gsize index);

/* UNKNOWN also for a duration of -1, and for a time of 0. */
gint64 lsf_seconds_us(const GArray *fields, gsize index);
gint64 lsf_time_us(const GArray *fields, gsize index);
