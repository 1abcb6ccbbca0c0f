#include <string.h>

#include "cli/render.h"

enum {
    INDENT = 2,
    VALUE_INDENT = 6,
    USUAL_ROWS = 12,      /* of a section */
    USUAL_LINES = 200,    /* of the script's diff */
    LONGEST_INLINE = 100, /* columns of a difference on one line */
    DOUBT_COLUMN = 18,
};

static const char *title_of(const json_t *row)
{
    static const char *const titles[][2] = {
        {"script", "Script"},     {"request", "Request"},         {"environment", "Environment"},
        {"modules", "Modules"},   {"executables", "Executables"}, {"libraries", "Libraries"},
        {"packages", "Packages"}, {"inputs", "Input files"},      {"nodes", "Nodes"},
        {"kernel", "Kernel"},     {"use", "Resource use"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(titles); i++) {
        if (field_is(row, "section", titles[i][0]))
            return titles[i][1];
    }
    return "Other";
}

static void put_job(Page *page, const char *mark, const json_t *job, const json_t *other)
{
    page_put(page, STYLE_FAINT, mark);
    render_title(page, job);
    const char *cluster = format_text(page, job, "cluster");
    const char *text = format_labelled(page, "submitted", format_time(page, job, "submitted"));
    if (json_get_number(job, "attempts") > 1)
        text = page_join(page, format_labelled(page, "attempt", format_integer(page, job, "attempt")), ", ",
                         text);
    if (cluster && !field_is(other, "cluster", cluster))
        text = page_join(page, format_labelled(page, "on", cluster), ", ", text);
    if (text)
        page_put_note(page, (int)strlen(mark), STYLE_FAINT, text);
}

/* Never cut or wrapped, and with its tabs, so that it reads as the script does. */
static void put_script_line(Page *page, const char *line, gsize length)
{
    Style style = *line == '+'   ? STYLE_GOOD
                  : *line == '-' ? STYLE_BAD
                  : *line == '@' ? STYLE_ACCENT
                                 : STYLE_PLAIN;
    int width = page->terminal.width;
    page->terminal.width = G_MAXINT;
    for (gsize at = 0, start = 0; at <= length; at++) {
        if (at < length && line[at] && line[at] != '\t')
            continue;
        g_autofree char *piece = g_strndup(line + start, at - start);
        page_put(page, style, piece);
        if (at < length)
            g_string_append(page->text, line[at] ? "\t" : "\\x00");
        start = at + 1;
    }
    g_string_append_c(page->text, '\n');
    page->column = 0;
    page->terminal.width = width;
}

static void put_more(Page *page, gsize count, const char *one, const char *many)
{
    page_put_note(
        page, INDENT, STYLE_FAINT,
        page_printf(page, "and %s (--all lists them)", format_count(page, (gint64)count, one, many)));
}

static void put_script(Page *page, const json_t *script, gboolean all)
{
    g_autoptr(GBytes) bytes = json_dup_bytes(script, "diff");
    gsize size = 0, lines = 0;
    const char *text = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    for (gsize at = 0, length; at < size; at += length + 1) {
        const char *end = memchr(text + at, '\n', size - at);
        length = end ? (gsize)(end - text) - at : size - at;
        if (++lines <= USUAL_LINES || all)
            put_script_line(page, text + at, length);
    }
    if (lines > USUAL_LINES && !all)
        put_more(page, lines - USUAL_LINES, "more line", "more lines");
    if (json_is_true(json_object_get(script, "cut")))
        page_put_note(page, INDENT, STYLE_WARNING,
                      "The diff is cut here (jobtrail script prints each whole).");
}

static const char *value_of(Page *page, const json_t *diff, const json_t *row, const char *field)
{
    if (field_is(row, "section", "nodes") && field_is(row, "name", "nodes"))
        return format_nodes(page, json_object_get(diff, g_str_equal(field, "before") ? "base" : "job"),
                            "nodes");
    return field_is(row, field, "") ? "\"\"" : format_text(page, row, field);
}

static void put_value(Page *page, Style style, const char *label, const char *value)
{
    if (!value)
        return;
    page_pad(page, VALUE_INDENT);
    page_put(page, STYLE_FAINT, label);
    page_put_wrapped(page, style, value);
}

static void put_row(Page *page, const json_t *diff, const json_t *row)
{
    gboolean added = field_is(row, "change", "added"), removed = field_is(row, "change", "removed");
    const char *before = value_of(page, diff, row, "before"), *after = value_of(page, diff, row, "after");
    const char *name = format_text(page, row, "name"), *detail = format_text(page, row, "detail");
    const char *head = page_join(page, name, " ", detail ? page_printf(page, "(%s)", detail) : NULL);
    const char *values = page_join(page, before, page_glyph(page, " → ", " -> "), after);
    const char *line = page_join(page, head, ": ", values);
    page_pad(page, INDENT);
    page_put(page,
             added     ? STYLE_GOOD
             : removed ? STYLE_BAD
                       : STYLE_WARNING,
             added     ? "+ "
             : removed ? "- "
                       : "~ ");
    int room = MIN(page->terminal.width, LONGEST_INLINE) - page->column;
    gboolean fits = !values || page_width_of(page_printable(page, line)) <= room;
    page_put_wrapped(page, STYLE_PLAIN, !line ? "" : fits ? line : head);
    if (!fits) {
        put_value(page, STYLE_BAD, "was ", before);
        put_value(page, STYLE_GOOD, "now ", after);
    }
}

/* Returns the place after the section's last row. */
static gsize put_section(Page *page, const json_t *diff, gsize first, gboolean all)
{
    const json_t *rows = json_object_get(diff, "differences");
    const char *title = title_of(json_array_get(rows, first));
    page_put_heading(page, title);
    gsize next = first;
    for (; next < json_array_size(rows) && title_of(json_array_get(rows, next)) == title; next++) {
        const json_t *row = json_array_get(rows, next);
        if (field_is(row, "section", "script"))
            put_script(page, json_object_get(diff, "script"), all);
        else if (all || next - first < USUAL_ROWS)
            put_row(page, diff, row);
    }
    if (!all && next - first > USUAL_ROWS)
        put_more(page, next - first - USUAL_ROWS, "more", "more");
    return next;
}

void render_diff(Page *page, const json_t *diff, gboolean all)
{
    const json_t *base = json_object_get(diff, "base"), *job = json_object_get(diff, "job");
    const json_t *doubts = json_object_get(diff, "not_known");
    const char *likeness = format_text(page, diff, "likeness");
    put_job(page, "- ", base, job);
    if (likeness)
        page_put_note(page, INDENT, STYLE_FAINT,
                      page_printf(page, "the last to succeed before it with %s", likeness));
    put_job(page, "+ ", job, base);

    gsize count = json_array_size(json_object_get(diff, "differences"));
    for (gsize next = 0; next < count;)
        next = put_section(page, diff, next, all);
    if (count == 0)
        page_put_heading(page, json_array_size(doubts) > 0
                                   ? "Nothing that is known of both differs."
                                   : "Nothing differs, but for what does in every run.");
    if (json_array_size(doubts) > 0)
        page_put_heading(page, "Not known");
    for (gsize i = 0; i < json_array_size(doubts); i++) {
        const json_t *doubt = json_array_get(doubts, i);
        page_put_fact(page, title_of(doubt), DOUBT_COLUMN, format_text(page, doubt, "detail"));
    }
}
