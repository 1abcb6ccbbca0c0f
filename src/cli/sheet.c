#include "cli/sheet.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/saved_text.h"
#include "base/units.h"

#define SIZE_LIMIT (16 * MIB)

static GBytes *read_bytes(const char *path, GError **error)
{
    auto_descriptor file = open(path, O_RDONLY | O_CLOEXEC);
    GBytes *bytes = file >= 0 ? file_read_from(file, SIZE_LIMIT) : NULL;
    if (!bytes) {
        fail_errno(error, "cannot read %s", path);
        error_advise(error, "name a CSV file that you can read");
    } else if (g_bytes_get_size(bytes) >= SIZE_LIMIT) {
        g_clear_pointer(&bytes, g_bytes_unref);
        fail(error, ERROR_INVALID, "%s is too large (give a file of under 16 MiB)", path);
    }
    return bytes;
}

static const char *guess_encoding(const char *data, gsize size)
{
    const char *wide = saved_text_utf16(data, size);
    return wide ? wide : g_utf8_validate(data, (gssize)size, NULL) ? "UTF-8" : "WINDOWS-1252";
}

/* Ends every line alike, drops what cannot be seen, and makes odd spaces and letters plain. */
static char *normalize(const char *text)
{
    GString *plain = g_string_new(NULL);
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character == '\r')
            g_string_append(plain, text[1] == '\n' ? "" : "\n");
        else if (g_unichar_type(character) != G_UNICODE_FORMAT && character != '\x1a')
            g_string_append_unichar(plain, character);
    }
    g_autofree char *visible = g_string_free(plain, FALSE);
    return g_utf8_normalize(visible, -1, G_NORMALIZE_NFKC);
}

char *sheet_read_text(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = read_bytes(path, error);
    if (!bytes)
        return NULL;
    gsize size, length = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text =
        g_convert(size ? data : "", (gssize)size, "UTF-8", guess_encoding(data, size), NULL, &length, NULL);
    if (text && strlen(text) == length)
        return normalize(text);
    fail(error, ERROR_INVALID, "%s is not text (in the spreadsheet, save it as CSV)", path);
    return NULL;
}

typedef struct {
    const char *next;
    char separator;
    guint line;
} Scanner;

static gboolean read_quoted(Scanner *scanner, GString *cell)
{
    for (scanner->next++; *scanner->next; scanner->next++) {
        if (*scanner->next == '"' && *++scanner->next != '"')
            return TRUE;
        scanner->line += *scanner->next == '\n';
        g_string_append_c(cell, *scanner->next);
    }
    return FALSE;
}

static char *read_cell(Scanner *scanner)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    scanner->next += strspn(scanner->next, " ");
    if (*scanner->next == '"' && !read_quoted(scanner, cell))
        return NULL;
    gsize length = strcspn(scanner->next, (const char[]){scanner->separator, '\n', '\0'});
    g_string_append_len(cell, scanner->next, (gssize)length);
    scanner->next += length;
    return g_strdup(g_strstrip(cell->str));
}

/* Leaves the scanner at the end of the row. */
static char **read_cells(Scanner *scanner, gboolean *empty)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (*empty = TRUE;; scanner->next++) {
        char *cell = read_cell(scanner);
        if (!cell)
            return NULL;
        g_ptr_array_add(cells, cell);
        *empty = *empty && !*cell;
        if (*scanner->next != scanner->separator)
            break;
    }
    g_ptr_array_add(cells, NULL);
    return (char **)g_ptr_array_free(g_steal_pointer(&cells), FALSE);
}

static void row_clear(void *row)
{
    g_strfreev(((SheetRow *)row)->cells);
}

GArray *sheet_split(const char *text, char separator, const char *path, GError **error)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SheetRow));
    g_array_set_clear_func(rows, row_clear);
    for (Scanner scanner = {text, separator, 1}; *scanner.next; scanner.line++) {
        if (scanner.next[strspn(scanner.next, " ")] == '#')
            scanner.next += strcspn(scanner.next, "\n");
        SheetRow row = {scanner.line};
        gboolean empty;
        row.cells = read_cells(&scanner, &empty);
        if (!row.cells) {
            fail(error, ERROR_INVALID, "%s:%u: a quote is never closed (close it, or take it out)", path,
                 row.line);
            return NULL;
        }
        if (empty)
            g_strfreev(row.cells);
        else
            g_array_append_val(rows, row);
        scanner.next += *scanner.next == '\n';
    }
    return g_steal_pointer(&rows);
}
