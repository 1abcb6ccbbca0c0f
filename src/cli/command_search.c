#include "base/error.h"
#include "base/log.h"
#include "cli/call.h"
#include "cli/format.h"
#include "cli/table.h"

enum {
    TEXT_LIMIT = 50,
    DATA_LIMIT = 1000,
};

/* A job's lines come in order, so one that does not follow the last is another job's first. */
static gboolean starts_job(const json_t *lines, gsize index)
{
    static const char *const names[] = {"cluster", "id", "submitted"};
    const json_t *line = json_array_get(lines, index), *last = json_array_get(lines, index - 1);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!json_equal(json_object_get(line, names[i]), json_object_get(last, names[i])))
            return TRUE;
    }
    return json_get_number(line, "line_number") <= json_get_number(last, "line_number");
}

/* Returns whether there were more. */
static gboolean keep_first_jobs(json_t *lines, guint limit)
{
    gsize kept = 0;
    for (guint jobs = 0; kept < json_array_size(lines); kept++) {
        if (starts_job(lines, kept) && ++jobs > limit)
            break;
    }
    gboolean cut = kept < json_array_size(lines);
    while (kept < json_array_size(lines))
        json_array_remove(lines, json_array_size(lines) - 1);
    return cut;
}

static void render(Page *page, const json_t *lines)
{
    static const Column columns[] = {
        {"JOB"}, {"USER"}, {"LINE", COLUMN_RIGHT}, {"TEXT", COLUMN_ELASTIC}, {0}};
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const char *text = format_text(page, line, "line");
        table_add_styled(table, STYLE_STRONG, format_job_id(page, line));
        table_add(table, format_user(page, line));
        table_add(table, format_integer(page, line, "line_number"));
        table_add(table, text ? page_keep(page, g_strstrip(g_strdelimit(g_strdup(text), "\t", ' '))) : NULL);
    }
    table_print(table);
}

static gboolean perform(Call *call, GError **error)
{
    if (call->operands[1])
        return fail(error, ERROR_USAGE, "\"%s\" is one word too many (put a text of several words in quotes)",
                    call->operands[1]);
    gboolean limit_given = call_get(call, "limit") != NULL;
    guint limit = call->format == OUTPUT_TEXT ? TEXT_LIMIT : DATA_LIMIT;
    if (!limit_given)
        call_set(call, "limit", page_printf(call->page, "%u", limit + 1));
    call_set(call, "text", call->operands[0]);

    g_autoptr(json_t) lines = call_ask(call, "search", error);
    if (!lines)
        return FALSE;
    gboolean cut = !limit_given && keep_first_jobs(lines, limit);
    if (!call_put_data(call, lines, "cluster,id,alias,name,user,uid,account,submitted,line_number,line")) {
        if (json_array_size(lines) > 0)
            render(call->page, lines);
        else
            log_line("no script has that text");
    }
    if (!call_flush(call, error))
        return FALSE;
    if (cut)
        log_line("these are only the latest %u scripts (--limit N gives more, and --limit 0 all)", limit);
    return TRUE;
}

static const Option options[] = {
    OWNER_OPTIONS,
    {"since", "TIME", "of jobs queued or running since a date (2026-01-05) or an age (2h, 7d)"},
    {"until", "TIME", "of jobs queued or running before a date or an age"},
    {"limit", "N", "at most N scripts; 0 for all (default: 50, or 1000 as JSON or CSV)"},
    {0},
};

const Command command_search = {
    "search", "find the lines of job scripts that hold a text", OPERAND_WORDS, "TEXT", options, perform,
};
