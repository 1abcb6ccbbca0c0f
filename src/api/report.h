/* Reports on the use of software: the question "report", whose answer is an array of rows. */
#pragma once

#include <glib.h>

/* The fields of a row, between commas, for parameters that have been answered. */
char *report_fields(GHashTable *parameters);

/* Whether the question "findings" answers the report of that name, and the fields that it shows of those
 * rows. */
gboolean report_is_of_findings(const char *name);
char *report_findings_fields(GHashTable *parameters);
