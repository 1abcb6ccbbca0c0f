#include "import/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/saved_text.h"
#include "base/units.h"
#include "import/import.h"
#include "import/unpack.h"

#define LONGEST_LINE_MIB 1
#define READ_BYTES (64 * KIB)

struct ImportLines {
    Import *import;
    int file; /* negative at the end */
    Unpacker unpacker;
    const char *path;
    gint64 number;
    GString *line;
    char *next, *end; /* what is left in the buffer */
    char buffer[READ_BYTES];
};

ImportLines *import_lines_new(Import *import, int file, const char *path)
{
    ImportLines *lines = g_new0(ImportLines, 1);
    lines->import = import;
    lines->path = path;
    lines->line = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!unpacker_start(&lines->unpacker, file, &error))
        import_skip(import, path, error->message);
    lines->file = error ? -1 : lines->unpacker.program ? lines->unpacker.output : file;
    return lines;
}

void import_lines_free(ImportLines *lines)
{
    unpacker_finish(&lines->unpacker, NULL);
    g_string_free(lines->line, TRUE);
    g_free(lines);
}

void import_lines_skip(ImportLines *lines, gint64 number, const char *reason)
{
    g_autofree char *place = g_strdup_printf("line %" G_GINT64_FORMAT " of %s", number, lines->path);
    import_skip(lines->import, place, reason);
}

void import_lines_tell(const ImportLines *lines, gint64 unnamed, const char *format)
{
    log_line("skipped %" G_GINT64_FORMAT " more lines at the start of %s (is it of the format %s?)", unnamed,
             lines->path, format);
}

static gboolean check_start(const char *start, gsize size, GError **error)
{
    const char *wide = saved_text_utf16(start, size);
    if (wide)
        return fail(error, ERROR_INVALID, "it is in UTF-16 (convert it with iconv -f %s -t UTF-8)", wide);
    const char *program = unpack_program_for(start, size);
    if (program)
        return fail(error, ERROR_INVALID, "it is compressed (pipe it in through %s -dc)", program);
    return memchr(start, '\n', size) || !memchr(start, '\r', size - 1) ||
           fail(error, ERROR_INVALID, "its lines end with CR alone (convert it with mac2unix)");
}

static gboolean fill(ImportLines *lines)
{
    gssize size = lines->file < 0 ? 0 : TEMP_FAILURE_RETRY(read(lines->file, lines->buffer, READ_BYTES));
    g_autoptr(GError) error = NULL;
    if (size < 0)
        fail(&error, ERROR_FAILED, "%s", g_strerror(errno));
    else if (size == 0)
        unpacker_finish(&lines->unpacker, &error);
    else if (!lines->end)
        check_start(lines->buffer, size, &error);
    if (error) {
        import_skip(lines->import, lines->path, error->message);
        g_string_truncate(lines->line, 0);
    }
    if (error || size == 0)
        lines->file = -1;
    lines->next = lines->buffer;
    lines->end = lines->buffer + (lines->file < 0 ? 0 : size);
    return lines->file >= 0;
}

/* Returns whether the line has its end. Of one that is too long, it keeps just enough to tell. */
static gboolean gather(ImportLines *lines)
{
    g_string_truncate(lines->line, 0);
    while (lines->next != lines->end || fill(lines)) {
        char *newline = memchr(lines->next, '\n', lines->end - lines->next);
        if (lines->line->len <= LONGEST_LINE_MIB * MIB)
            g_string_append_len(lines->line, lines->next, (newline ? newline : lines->end) - lines->next);
        lines->next = newline ? newline + 1 : lines->end;
        if (newline)
            return TRUE;
    }
    return FALSE;
}

/* Files that were joined have a byte order mark at the start of each. */
static char *trim(GString *line)
{
    while (line->len > 0 && line->str[line->len - 1] == '\r')
        g_string_truncate(line, line->len - 1);
    return line->str + (g_str_has_prefix(line->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

gboolean import_lines_next(ImportLines *lines, ImportLine *line)
{
    for (gboolean ended; (ended = gather(lines)) || lines->line->len > 0;) {
        *line = (ImportLine){trim(lines->line), ++lines->number, ended};
        import_tell_progress(lines->import);
        if (lines->line->len > LONGEST_LINE_MIB * MIB)
            import_lines_skip(lines, line->number, "it is over " G_STRINGIFY(LONGEST_LINE_MIB) " MiB");
        else if (strlen(lines->line->str) < lines->line->len)
            import_lines_skip(lines, line->number, "it holds a NUL, as no text does");
        else if (line->text[strspn(line->text, " \t")])
            return TRUE;
    }
    return FALSE;
}
