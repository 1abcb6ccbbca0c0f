/* One of XALT's JSON files, and the values in it. Each getter takes a NULL or a value of the wrong type. */
#pragma once

#include "record/json.h"

/* Checks the CRC, if it has one. Fails with ERROR_INVALID. */
json_t *xalt_parse(GBytes *content, GError **error);

/* NULL for an empty text, and for XALT's word for an unknown one. */
const char *xalt_text(const json_t *object, const char *name);

/* XALT writes some numbers as texts. NAN if there is none. */
double xalt_number(const json_t *object, const char *name);

/* UNKNOWN unless it is seconds since 1970 within the years 2000 to 2199. */
gint64 xalt_time_us(const json_t *object, const char *name);

/* The texts of an array as a list. */
GBytes *xalt_list(const json_t *array);

/* The same, sorted and without repeats, of those that `wanted` accepts; NULL accepts all. An item may be an
 * array that starts with its text, as libraries are. */
GBytes *xalt_set(const json_t *array, gboolean (*wanted)(const char *text));

/* The same of the parts of a text such as $LOADEDMODULES. NULL for NULL. */
GBytes *xalt_split_set(const char *text);
