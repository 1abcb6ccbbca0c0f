/* Records as JSON Lines, the form in which they are journalled and sent. docs/records.md describes it. */
#pragma once

#include "record/record.h"

#define WIRE_VERSION 1

/* Of arrays and objects in a line, its own object included. */
#define WIRE_MAX_DEPTH 16

typedef struct {
    gint64 depth;  /* the deepest nesting */
    gint64 values; /* commas and opening brackets, of which decoding may make up to 250 bytes each */
} WireShape;

/* For any text, and without memory. */
WireShape wire_measure(const char *line, gsize length);

/* Appends one line, with its newline. */
void wire_encode(const void *record, GString *out);

/* Reads one line. Fields that this release does not know are ignored, and a kind or version that it does
 * not know gives a ForeignRecord. Fails with ERROR_INVALID. */
void *wire_decode(const char *line, gsize length, GError **error);

/* Adds the record of each line to `batch`. Fails with ERROR_INVALID, naming the line. */
gboolean wire_decode_lines(const char *text, gsize length, RecordBatch *batch, GError **error);
