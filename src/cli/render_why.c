#include "cli/render.h"

enum {
    INDENT = 2,
    FACT_COLUMN = 14,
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

static const char *describe_no_findings(const json_t *job)
{
    if (field_is(job, "state", "pending"))
        return "It has not started.";
    if (field_is(job, "state", "running"))
        return "Its record shows no failure and no waste so far.";
    return "Its record shows no failure and no waste.";
}

void render_why(Page *page, const json_t *explanation)
{
    const json_t *findings = json_object_get(explanation, "findings");
    render_title(page, explanation);
    render_findings(page, findings);
    if (json_array_size(findings) == 0)
        page_put_note(page, INDENT, STYLE_PLAIN, describe_no_findings(explanation));
    render_gaps(page, json_object_get(explanation, "gaps"));
}
