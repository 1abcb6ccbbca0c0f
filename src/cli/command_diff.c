#include "base/error.h"
#include "cli/call.h"
#include "cli/render.h"

/* The differences, with the script's diff as its row's detail, and then what is not known. */
static json_t *list_rows(const json_t *diff)
{
    json_t *rows = json_deep_copy(json_object_get(diff, "differences"));
    if (field_is(json_array_get(rows, 0), "section", "script")) {
        g_autoptr(GBytes) text = json_dup_bytes(json_object_get(diff, "script"), "diff");
        json_put_bytes(json_array_get(rows, 0), "detail", text);
    }
    const json_t *doubts = json_object_get(diff, "not_known");
    for (gsize i = 0; i < json_array_size(doubts); i++) {
        json_t *row = json_deep_copy(json_array_get(doubts, i));
        json_put_text(row, "change", "not-known");
        json_array_append_new(rows, row);
    }
    return rows;
}

static gboolean perform(Call *call, GError **error)
{
    guint count = g_strv_length(call->operands);
    if (count > 2)
        return fail(error, ERROR_USAGE, "\"%s\" is one word too many (write jobtrail diff [BASE] JOB)",
                    call->operands[2]);
    call_set(call, "job", call->operands[count - 1]);
    call_set(call, "base", count == 2 ? call->operands[0] : NULL);
    if (!*call->operands[0] || !*call_get(call, "job"))
        return fail(error, ERROR_USAGE, "diff needs a job (give its id, or \"last\" for your latest)");
    gboolean all = call_get(call, "all") != NULL;
    call_set(call, "all", NULL);
    g_autoptr(json_t) diff = call_ask(call, "diff", error);
    if (!diff)
        return FALSE;
    if (json_is_null(json_object_get(diff, "base"))) {
        const char *id = format_job_id(call->page, json_object_get(diff, "job"));
        return fail(error, ERROR_NOT_FOUND,
                    "found no earlier job like %s that succeeded (name one: jobtrail diff BASE %s)", id, id);
    }
    g_autoptr(json_t) rows = call->format == OUTPUT_CSV ? list_rows(diff) : NULL;
    if (!call_put_data(call, rows ? rows : diff, "section,change,name,before,after,detail"))
        render_diff(call->page, diff, all);
    return TRUE;
}

static const Option options[] = {
    {"attempt", "N", "this attempt of JOB, counted from 0; the default is the latest"},
    {"cluster", "NAME", "the cluster of both jobs"},
    {"base-attempt", "N", "this attempt of BASE, or without BASE of JOB itself"},
    {"base-cluster", "NAME", "the cluster of BASE, if it is another"},
    {"all", NULL, "list every difference, and not only the first of each section"},
    {0},
};

const Command command_diff = {
    "diff",        "say what changed between two jobs, or since one last worked",
    OPERAND_WORDS, "[BASE] JOB",
    options,       perform,
};
