#include <string.h>

#include "cli/process_text.h"
#include "cli/render.h"
#include "cli/table.h"

/* Like failures. */
typedef struct {
    GPtrArray *processes;
    const json_t *latest;
    gint64 ended_us;
} Failure;

static void failure_free(void *pointer)
{
    Failure *failure = pointer;
    g_ptr_array_unref(failure->processes);
    g_free(failure);
}

static int compare_endings(const void *first, const void *second)
{
    const Failure *a = *(Failure *const *)first;
    const Failure *b = *(Failure *const *)second;
    if (a->ended_us != b->ended_us)
        return a->ended_us > b->ended_us ? 1 : -1;
    /* Within a millisecond, a child ends before the parent that waits for it. */
    return json_get_number(a->latest, "number") < json_get_number(b->latest, "number") ? 1 : -1;
}

static GPtrArray *gather_failures(Page *page, const json_t *failed)
{
    GPtrArray *failures = g_ptr_array_new_with_free_func(failure_free);
    g_autoptr(GHashTable) by_likeness = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < json_array_size(failed); i++) {
        json_t *process = json_array_get(failed, i);
        const char *likeness = process_text_likeness(page, process);
        Failure *failure = g_hash_table_lookup(by_likeness, likeness);
        if (!failure) {
            failure = g_new0(Failure, 1);
            failure->processes = g_ptr_array_new();
            g_hash_table_insert(by_likeness, (void *)likeness, failure);
            g_ptr_array_add(failures, failure);
        }
        g_ptr_array_add(failure->processes, process);
        gint64 ended_us = field_time(process, "ended");
        if (!failure->latest || ended_us >= failure->ended_us) {
            failure->latest = process;
            failure->ended_us = ended_us;
        }
    }
    g_ptr_array_sort(failures, compare_endings);
    return failures;
}

static gboolean spans_nodes(const json_t *failed)
{
    const char *node = json_get_text(json_array_get(failed, 0), "node");
    return !field_is(json_array_get(failed, json_array_size(failed) - 1), "node", node);
}

static void add_failure(Page *page, Table *table, const Failure *failure, gboolean with_node)
{
    const json_t *latest = failure->latest;
    guint count = failure->processes->len;
    const char *time = format_time(page, latest, "ended");
    const char *command = process_text_commands(page, failure->processes);
    table_add(table, time ? strchr(time, ' ') + 1 : NULL);
    table_add(table, with_node ? format_nodes_of(page, failure->processes) : NULL);
    table_add(table, format_text(page, latest, "step"));
    table_add_styled(
        table, STYLE_BAD,
        page_join(page, process_text_ending(page, latest), ", ", process_text_killer(page, latest)));
    table_add(table, count > 1 ? page_printf(page, "%u %s %s", count, page_glyph(page, "×", "x"), command)
                               : command);
}

gsize render_failures(Page *page, const json_t *failed, gsize limit, int indent)
{
    static const Column columns[] = {
        {"ENDED", COLUMN_OPTIONAL},  {"NODES", COLUMN_ELASTIC},
        {"STEP", COLUMN_OPTIONAL},   {"HOW"},
        {"COMMAND", COLUMN_ELASTIC}, {0},
    };
    g_autoptr(GPtrArray) failures = gather_failures(page, failed);
    g_autoptr(Table) table = table_new(page, columns, indent);
    gsize omitted = 0;
    for (guint i = 0; i < failures->len; i++) {
        const Failure *failure = failures->pdata[i];
        if (failures->len - i > limit)
            omitted += failure->processes->len;
        else
            add_failure(page, table, failure, spans_nodes(failed));
    }
    table_print(table);
    return omitted;
}
