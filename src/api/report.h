/* Reports on the use of software: the question "report", whose answer is an array of rows. */
#pragma once

#include <glib.h>

/* The fields of a row, between commas, for parameters that have been answered. */
char *report_fields(GHashTable *parameters);
