/* Reads a table that someone typed, or saved from a spreadsheet. */
#pragma once

#include <glib.h>

typedef struct {
    guint line;   /* where it starts, from 1 */
    char **cells; /* UTF-8, without the space around them; NULL-terminated */
} SheetRow;

/* The file's text as UTF-8 with \n between lines. It may be UTF-8, UTF-16 or Windows-1252. */
char *sheet_read_text(const char *path, GError **error);

/* A SheetRow for each row that is neither empty nor a # comment. Fails with ERROR_INVALID for a quote that is
 * never closed. */
GArray *sheet_split(const char *text, char separator, const char *path, GError **error);
