#include <string.h>

#include "base/log.h"
#include "cli/call.h"
#include "cli/format.h"
#include "cli/table.h"

#define EXACT_SUFFIX "_base64"

/* Whether NAME_base64 holds the bytes of NAME, and is not a variable that happens to be so called. */
static gboolean has_exact_bytes(const json_t *environment, const char *name)
{
    g_autofree char *exact = json_dup_text(environment, name);
    if (!exact || g_utf8_validate(exact, -1, NULL))
        return FALSE;
    g_autofree char *readable = g_utf8_make_valid(exact, -1);
    return field_is(environment, name, readable);
}

static gboolean is_variable(const json_t *environment, const char *name)
{
    if (!g_str_has_suffix(name, EXACT_SUFFIX))
        return TRUE;
    g_autofree char *stem = g_strndup(name, strlen(name) - strlen(EXACT_SUFFIX));
    return !has_exact_bytes(environment, stem);
}

/* The flat object as rows of name and value. */
static json_t *list_variables(json_t *environment)
{
    json_t *rows = json_array();
    const char *name;
    json_t *value;
    json_object_foreach(environment, name, value)
    {
        if (!is_variable(environment, name))
            continue;
        g_autofree char *exact = has_exact_bytes(environment, name) ? json_dup_text(environment, name) : NULL;
        json_t *row = json_object();
        json_put_text(row, "name", name);
        json_put_text(row, "value", exact ? exact : json_string_value(value));
        json_array_append_new(rows, row);
    }
    return rows;
}

/* Never cut: the end of a long PATH is what people look for. */
static void put_variable(Page *page, Style style, const char *mark, const json_t *row, const char *field)
{
    g_autofree char *name = json_dup_text(row, "name");
    g_autofree char *value = json_dup_text(row, field);
    if (!value)
        return;
    page->terminal.width = PAGE_UNLIMITED;
    page_put(page, style, page_printf(page, "%s%s", mark, name));
    g_string_append_printf(page->text, "=%s\n", page_printable(page, value));
    page->column = 0;
}

static void put_whole(Call *call, json_t *environment)
{
    g_autoptr(json_t) rows = list_variables(environment);
    if (call_put_data(call, call->format == OUTPUT_JSON ? environment : rows, "name,value"))
        return;
    if (json_array_size(rows) == 0 && call_get(call, "attributes"))
        log_line("the job's scheduler gave it no attributes");
    for (gsize i = 0; i < json_array_size(rows); i++)
        put_variable(call->page, STYLE_STRONG, "", json_array_get(rows, i), "value");
}

static void put_difference(Call *call, const json_t *changes)
{
    if (call_put_data(call, changes, "name,submitted,value"))
        return;
    if (json_array_size(changes) == 0)
        log_line("it is the same as the submitted environment");
    for (gsize i = 0; i < json_array_size(changes); i++) {
        put_variable(call->page, STYLE_BAD, "-", json_array_get(changes, i), "submitted");
        put_variable(call->page, STYLE_GOOD, "+", json_array_get(changes, i), "value");
    }
}

static void put_list(Call *call, const json_t *kept)
{
    static const Column columns[] = {
        {"STARTED", COLUMN_OPTIONAL}, {"NODE"}, {"STEP"}, {"VARIABLES", COLUMN_RIGHT},
        {"EXECUTABLE", COLUMN_PATH},  {0},
    };
    if (call_put_data(call, kept, "started,node,step,starts_step,process_number,executable,variables"))
        return;
    if (json_array_size(kept) == 0) {
        log_line("no such run-time environment was kept");
        return;
    }
    Page *page = call->page;
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < json_array_size(kept); i++) {
        const json_t *entry = json_array_get(kept, i);
        table_add(table, format_time(page, entry, "started"));
        table_add(table, format_text(page, entry, "node"));
        table_add(table, format_text(page, entry, "step"));
        table_add(table, format_integer(page, entry, "variables"));
        table_add(table, format_text(page, entry, "executable"));
    }
    table_print(table);
}

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(json_t) document = call_ask(call, "env", error);
    if (!document)
        return FALSE;
    if (call_get(call, "list"))
        put_list(call, document);
    else if (call_get(call, "diff"))
        put_difference(call, document);
    else
        put_whole(call, document);
    return TRUE;
}

static const Option options[] = {
    {"step", "STEP", "at run time, that of this step's first process"},
    {"executable", "PATH", "at run time, that of this program's first run; its name will do"},
    {"node", "NAME", "at run time, on this node"},
    {"diff", NULL, "only how the run-time one differs from the submitted one"},
    {"list", NULL, "list the run-time environments that were kept"},
    {"attributes", NULL, "the scheduler's attributes of the submitted job, in place of variables"},
    {0},
};

const Command command_env = {
    "env", "print a job's environment, as submitted or at run time", OPERAND_JOB, "JOB", options, perform,
};
