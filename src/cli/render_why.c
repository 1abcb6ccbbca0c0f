#include "cli/render.h"

enum {
    INDENT = 2,
    FACT_COLUMN = 14,
    MOST_ERROR_LINES = 12,
};

static Style style_of(const json_t *finding)
{
    if (field_is(finding, "kind", "failure"))
        return STYLE_BAD;
    return field_is(finding, "kind", "waste") ? STYLE_WARNING : STYLE_ACCENT;
}

void render_findings(Page *page, const json_t *findings)
{
    for (gsize i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *summary = format_text(page, finding, "summary");
        page_end_line(page);
        page_put(page, style_of(finding), page_join(page, format_text(page, finding, "code"), "", ": "));
        page_put_wrapped(page, STYLE_STRONG, summary ? summary : "");
        page_put_fact(page, "Evidence", FACT_COLUMN, format_text(page, finding, "evidence"));
        page_put_fact(page, "What to do", FACT_COLUMN, format_text(page, finding, "advice"));
    }
}

static const char *describe_no_findings(Page *page, const json_t *job)
{
    const char *state = format_text(page, job, "scheduler_state"), *reason = format_text(page, job, "reason");
    if (field_is(job, "state", "pending"))
        return page_join(page, "It has not started.",
                         " The scheduler says: ", page_join(page, state, ", ", reason));
    if (field_is(job, "state", "unknown"))
        return "How it ended is not known, and its record shows no failure.";
    if (field_is(job, "state", "running"))
        return "Its record shows no failure and no waste so far.";
    return "Its record shows no failure and no waste.";
}

/* The first that has anything in it, which is the script's. */
static void put_error_output(Page *page, const json_t *outputs)
{
    const json_t *output = NULL;
    g_autoptr(GBytes) tail = NULL;
    for (gsize i = 0; i < json_array_size(outputs) && (!tail || g_bytes_get_size(tail) == 0); i++) {
        g_clear_pointer(&tail, g_bytes_unref);
        output = json_array_get(outputs, i);
        tail = json_dup_bytes(output, "tail");
    }
    gsize size = 0;
    const char *bytes = tail ? g_bytes_get_data(tail, &size) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (gsize i = 0; i < size; i++) {
        if (bytes[i])
            g_string_append_c(text, bytes[i] == '\t' ? ' ' : bytes[i]);
    }
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text->str), "\n", -1);
    guint count = g_strv_length(lines), first = count > MOST_ERROR_LINES ? count - MOST_ERROR_LINES : 0;
    if (count == 0)
        return;
    page_put_heading(page,
                     page_join(page, "The end of its error output", ", ", format_text(page, output, "path")));
    if (first > 0)
        page_put_note(page, INDENT, STYLE_FAINT, "(--json has more)");
    for (guint i = first; i < count; i++)
        page_put_note(page, INDENT, STYLE_PLAIN, lines[i]);
}

static void put_comparison(Page *page, const json_t *job)
{
    const json_t *comparison = json_object_get(job, "comparison");
    const char *base = format_job_id(page, json_object_get(comparison, "base"));
    const char *summary = format_text(page, comparison, "summary");
    if (!base || !summary)
        return;
    const char *command = page_join(page, "jobtrail diff", " ", format_job_id(page, job));
    if (json_get_number(job, "attempts") > 1)
        command = page_join(page, command, " --attempt ", format_integer(page, job, "attempt"));
    page_put_heading(page, page_printf(page, "What changed since job %s, which succeeded", base));
    page_put_note(page, INDENT, STYLE_PLAIN,
                  page_printf(page, "%c%s.", g_ascii_toupper(*summary), summary + 1));
    page_put_note(page, INDENT, STYLE_FAINT, page_printf(page, "(%s has more)", command));
}

static gboolean has_failure(const json_t *findings)
{
    return field_is(json_array_get(findings, 0), "kind", "failure");
}

void render_why(Page *page, const json_t *explanation)
{
    const json_t *findings = json_object_get(explanation, "findings");
    render_title(page, explanation);
    render_findings(page, findings);
    if (json_array_size(findings) == 0)
        page_put_note(page, INDENT, STYLE_PLAIN, describe_no_findings(page, explanation));
    put_comparison(page, explanation);
    if (has_failure(findings))
        put_error_output(page, json_object_get(explanation, "error_outputs"));
    render_gaps(page, json_object_get(explanation, "gaps"));
}
