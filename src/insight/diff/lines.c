#include "insight/diff/lines.h"

#include <string.h>

#include "insight/diff/align.h"

enum {
    CONTEXT = 3
};

typedef struct {
    const char *start;
    guint length; /* with its end, which only the last may lack */
    guint hash;
} Line;

typedef struct {
    GArray *lines;
    Sequence sequence;
    int next; /* the first line that the diff has not passed */
} Text;

/* The multiplier is random, so that no script can be written to fill one bucket. */
static guint hash_bytes(const char *start, guint length, guint64 multiplier)
{
    guint64 hash = length;
    for (guint i = 0; i < length; i++) {
        hash = (hash + (guchar)start[i]) * multiplier;
        hash ^= hash >> 32;
    }
    return (guint)hash;
}

static guint line_hash(const void *line)
{
    return ((const Line *)line)->hash;
}

static gboolean line_equal(const void *first, const void *second)
{
    const Line *a = first, *b = second;
    return a->length == b->length && memcmp(a->start, b->start, a->length) == 0;
}

static Text text_read(GBytes *bytes, GHashTable *symbols, guint64 multiplier)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    for (gsize at = 0, length; at < size; at += length) {
        const char *end = memchr(data + at, '\n', size - at);
        length = end ? (gsize)(end - data) + 1 - at : size - at;
        g_array_append_vals(lines, &(Line){data + at, length, hash_bytes(data + at, length, multiplier)}, 1);
    }
    Sequence sequence = {(int)lines->len, g_new(int, lines->len + 1), g_new0(guint8, lines->len + 1)};
    for (guint i = 0; i < lines->len; i++) {
        Line *line = &g_array_index(lines, Line, i);
        void *symbol;
        if (!g_hash_table_lookup_extended(symbols, line, NULL, &symbol)) {
            symbol = GUINT_TO_POINTER(g_hash_table_size(symbols));
            g_hash_table_insert(symbols, line, symbol);
        }
        sequence.symbols[i] = GPOINTER_TO_INT(symbol);
    }
    return (Text){lines, sequence};
}

static void text_clear(Text *text)
{
    g_array_unref(text->lines);
    g_free(text->sequence.symbols);
    g_free(text->sequence.kept);
}

static gboolean is_changed(const Text *text, int line)
{
    return line < text->sequence.count && !text->sequence.kept[line];
}

static int count_common(const Text *a, int x, const Text *b, int y)
{
    int count = 0;
    while (x + count < a->sequence.count && !is_changed(a, x + count) && !is_changed(b, y + count))
        count++;
    return count;
}

static void put_line(GString *out, char mark, Text *text)
{
    const Line *line = &g_array_index(text->lines, Line, text->next++);
    if (out->len > LONGEST_LINE_DIFF)
        return;
    g_string_append_len(g_string_append_c(out, mark), line->start, line->length);
    if (line->start[line->length - 1] != '\n')
        g_string_append(out, "\n\\ No newline at end of file\n");
}

static void put_range(GString *out, char mark, int from, int to)
{
    g_string_append_printf(out, " %c%d", mark, from + (to > from));
    if (to - from != 1)
        g_string_append_printf(out, ",%d", to - from);
}

static void put_hunk(LineDiff *diff, GString *out, Text *a, int a_end, Text *b, int b_end)
{
    g_string_append(out, "@@");
    put_range(out, '-', a->next, a_end);
    put_range(out, '+', b->next, b_end);
    g_string_append(out, " @@\n");
    while (a->next < a_end || b->next < b_end) {
        if (is_changed(a, a->next)) {
            put_line(out, '-', a);
            diff->removed++;
        } else if (is_changed(b, b->next)) {
            put_line(out, '+', b);
            diff->added++;
        } else {
            put_line(out, ' ', a);
            b->next++;
        }
    }
}

static gboolean put_next_hunk(LineDiff *diff, GString *out, Text *a, Text *b)
{
    int common = count_common(a, a->next, b, b->next), x = a->next + common, y = b->next + common;
    if (!is_changed(a, x) && !is_changed(b, y))
        return FALSE;
    a->next = x - MIN(common, CONTEXT);
    b->next = y - MIN(common, CONTEXT);
    for (;; x += common, y += common) {
        while (is_changed(a, x))
            x++;
        while (is_changed(b, y))
            y++;
        common = count_common(a, x, b, y);
        if (common > 2 * CONTEXT || (!is_changed(a, x + common) && !is_changed(b, y + common)))
            break;
    }
    put_hunk(diff, out, a, x + MIN(common, CONTEXT), b, y + MIN(common, CONTEXT));
    return TRUE;
}

static void put_hunks(LineDiff *diff, GString *out, GBytes *before, GBytes *after)
{
    g_autoptr(GHashTable) symbols = g_hash_table_new(line_hash, line_equal);
    guint64 multiplier = (guint64)g_random_int() << 32 | g_random_int() | 1;
    Text a = text_read(before, symbols, multiplier), b = text_read(after, symbols, multiplier);
    sequences_align(&a.sequence, &b.sequence, (int)g_hash_table_size(symbols));
    while (put_next_hunk(diff, out, &a, &b))
        continue;
    text_clear(&a);
    text_clear(&b);
}

LineDiff *line_diff_new(GBytes *before, const char *before_label, GBytes *after, const char *after_label)
{
    LineDiff *diff = g_new0(LineDiff, 1);
    GString *out = g_string_new(NULL);
    if (!g_bytes_equal(before, after)) {
        g_string_printf(out, "--- %s\n+++ %s\n", before_label, after_label);
        put_hunks(diff, out, before, after);
    }
    diff->cut = out->len > LONGEST_LINE_DIFF;
    diff->text = g_string_free_to_bytes(g_string_truncate(out, LONGEST_LINE_DIFF));
    return diff;
}

void line_diff_free(LineDiff *diff)
{
    g_bytes_unref(diff->text);
    g_free(diff);
}
