/* A file of any size, line by line. Compression, a byte order mark, CRLF, blank lines and a missing last line
 * end make no difference. A line that is too long or holds a NUL is named and skipped. */
#pragma once

#include <glib.h>

typedef struct Import Import;
typedef struct ImportLines ImportLines;

typedef struct {
    char *text; /* without its end; the caller may change it, until the next line */
    gint64 number;
    gboolean ended; /* else it is the last, and may have been cut */
} ImportLine;

/* Borrows all three. */
ImportLines *import_lines_new(Import *import, int file, const char *path);
void import_lines_free(ImportLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImportLines, import_lines_free)

/* FALSE at the end, or where the file cannot be read on, which is named too. */
gboolean import_lines_next(ImportLines *lines, ImportLine *line);

/* Names the line with that number as left out. */
void import_lines_skip(ImportLines *lines, gint64 number, const char *reason);

/* Says that so many more lines at the start were left out, since they are not of that format. */
void import_lines_tell(const ImportLines *lines, gint64 unnamed, const char *format);
