/* A stay's processes as a tree. A line stands for one process or for many like siblings, and below it come
 * the children of them all. */
#include <math.h>

#include "base/clock.h"
#include "cli/process_text.h"
#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

enum {
    FOLD_FROM = 8,
    DEEPEST_INDENT = 16,
};

static const Column columns[] = {
    {"PID", COLUMN_RIGHT},
    {"STEP"},
    {"START", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"TIME", COLUMN_RIGHT},
    {"CPU", COLUMN_RIGHT},
    {"MEMORY", COLUMN_RIGHT},
    {"END"},
    {"COMMAND", COLUMN_ELASTIC, .extra = 8},
    {0},
};

typedef struct {
    Page *page;
    Table *table;
    GHashTable *children; /* a process, to a GPtrArray of its children */
    gint64 origin_us;
    gboolean unfolded;
} Tree;

static void append_to(GHashTable *arrays, const void *key, const void *item)
{
    GPtrArray *array = g_hash_table_lookup(arrays, key);
    if (!array) {
        array = g_ptr_array_new();
        g_hash_table_insert(arrays, (void *)key, array);
    }
    g_ptr_array_add(array, (void *)item);
}

/* Sorts siblings into lines, each a GPtrArray of processes, in the order of their first. */
static GPtrArray *fold(const Tree *tree, const GPtrArray *siblings)
{
    g_autoptr(GHashTable) like =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < siblings->len; i++)
        append_to(like, process_text_likeness(tree->page, siblings->pdata[i]), siblings->pdata[i]);

    GPtrArray *lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < siblings->len; i++) {
        GPtrArray *line = g_hash_table_lookup(like, process_text_likeness(tree->page, siblings->pdata[i]));
        if (tree->unfolded || line->len < FOLD_FROM) {
            line = g_ptr_array_new();
            g_ptr_array_add(line, siblings->pdata[i]);
            g_ptr_array_add(lines, line);
        } else if (line->pdata[0] == siblings->pdata[i]) {
            g_ptr_array_add(lines, g_ptr_array_ref(line));
        }
    }
    return lines;
}

static const char *describe_span(Page *page, gint64 from_us, gint64 to_us)
{
    return from_us == UNKNOWN || to_us == UNKNOWN
               ? NULL
               : format_seconds(page, (double)(to_us - from_us) / SECOND_US);
}

static void add_line(const Tree *tree, const GPtrArray *line, const char *branch)
{
    Page *page = tree->page;
    const json_t *first = line->pdata[0];
    double cpu = NAN;
    double memory = NAN;
    gint64 ended_us = UNKNOWN;
    for (guint i = 0; i < line->len; i++) {
        double part = field_figure(line->pdata[i], "cpu_seconds");
        cpu = isnan(part) ? cpu : fmax(cpu, 0) + part;
        memory = fmax(memory, field_figure(line->pdata[i], "peak_memory_bytes"));
        ended_us = MAX(ended_us, field_time(line->pdata[i], "ended"));
    }
    const char *times =
        line->len > 1 ? page_printf(page, "%u %s ", line->len, page_glyph(page, "×", "x")) : "";
    table_add(tree->table, line->len > 1 ? "" : format_integer(page, first, "pid"));
    table_add(tree->table, format_text(page, first, "step"));
    table_add(tree->table, describe_span(page, tree->origin_us, field_time(first, "started")));
    table_add(tree->table, describe_span(page, field_time(first, "started"), ended_us));
    table_add(tree->table, format_seconds(page, cpu));
    table_add(tree->table, format_bytes(page, memory));
    table_add_styled(tree->table, process_text_style(first), process_text_ending(page, first));
    table_add(tree->table, page_printf(page, "%s%s%s", branch, times, process_text_commands(page, line)));
}

static void add_remark(const Tree *tree, Style style, const char *text)
{
    for (const Column *column = columns; column[1].title; column++)
        table_add(tree->table, "");
    table_add_styled(tree->table, style, text);
}

static GPtrArray *gather_children(const Tree *tree, const GPtrArray *line)
{
    GPtrArray *all = g_ptr_array_new();
    for (guint i = 0; i < line->len; i++) {
        const GPtrArray *children = g_hash_table_lookup(tree->children, line->pdata[i]);
        for (guint j = 0; children && j < children->len; j++)
            g_ptr_array_add(all, children->pdata[j]);
    }
    return all;
}

/* `trunk` is what is drawn to the left of these siblings' branches, or NULL for the roots. */
static void add_siblings(const Tree *tree, const GPtrArray *siblings, const char *trunk)
{
    Page *page = tree->page;
    g_autoptr(GPtrArray) lines = fold(tree, siblings);
    for (guint i = 0; i < lines->len; i++) {
        const GPtrArray *line = lines->pdata[i];
        gboolean last = i + 1 == lines->len;
        const char *fork = last ? page_glyph(page, "└ ", "`-") : page_glyph(page, "├ ", "|-");
        add_line(tree, line, trunk ? page_join(page, trunk, "", fork) : "");

        const char *below = trunk ? trunk : "";
        if (trunk && page_width_of(trunk) < 2 * DEEPEST_INDENT)
            below = page_join(page, trunk, "", last ? "  " : page_glyph(page, "│ ", "| "));
        g_autoptr(GPtrArray) children = gather_children(tree, line);
        const char *killer = process_text_killer(page, line->pdata[0]);
        if (killer)
            add_remark(tree, STYLE_BAD,
                       page_printf(page, "%s%s%s", below, children->len ? page_glyph(page, "│ ", "| ") : "  ",
                                   killer));
        add_siblings(tree, children, below);
    }
}

/* Processes come in order of number, and a parent's is the lower, so no record can make a cycle. */
static void link_processes(Tree *tree, const GPtrArray *stay, GPtrArray *roots, GPtrArray *orphans)
{
    g_autoptr(GHashTable) by_number = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < stay->len; i++) {
        json_t *process = stay->pdata[i];
        const char *number = format_integer(tree->page, process, "number");
        gboolean root = json_get_number(process, "parent_number") <= 0;
        const json_t *parent =
            root ? NULL
                 : g_hash_table_lookup(by_number, format_integer(tree->page, process, "parent_number"));
        if (parent)
            append_to(tree->children, parent, process);
        else
            g_ptr_array_add(root ? roots : orphans, process);
        if (number)
            g_hash_table_insert(by_number, (void *)number, process);
    }
}

static void put_stay(Page *page, const GPtrArray *stay, gint64 origin_us, gboolean unfolded)
{
    g_autoptr(Table) table = table_new(page, columns, 0);
    g_autoptr(GHashTable) children =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_autoptr(GPtrArray) orphans = g_ptr_array_new();
    Tree tree = {page, table, children, origin_us, unfolded};
    link_processes(&tree, stay, roots, orphans);
    add_siblings(&tree, roots, NULL);
    if (orphans->len > 0)
        add_remark(&tree, STYLE_FAINT, "(parents not listed)");
    add_siblings(&tree, orphans, "");
    table_print(table);
}

static gint64 find_first_start(const json_t *processes)
{
    gint64 first_us = UNKNOWN;
    for (gsize i = 0; i < json_array_size(processes); i++) {
        gint64 started_us = field_time(json_array_get(processes, i), "started");
        if (started_us != UNKNOWN && (first_us == UNKNOWN || started_us < first_us))
            first_us = started_us;
    }
    return first_us;
}

static gboolean is_same_stay(const json_t *a, const json_t *b)
{
    return b && json_get_number(a, "stay") == json_get_number(b, "stay") &&
           field_is(b, "node", json_get_text(a, "node"));
}

void render_process_trees(Page *page, const json_t *processes, gboolean unfolded)
{
    gint64 origin_us = find_first_start(processes);
    g_autoptr(GPtrArray) stay = g_ptr_array_new();
    for (gsize i = 0; i < json_array_size(processes); i++) {
        json_t *process = json_array_get(processes, i);
        g_ptr_array_add(stay, process);
        if (is_same_stay(process, json_array_get(processes, i + 1)))
            continue;
        if (stay->len < json_array_size(processes))
            page_put_heading(page,
                             page_join(page, page_join(page, "Node", " ", format_text(page, process, "node")),
                                       ", ", json_get_number(process, "stay") > 0 ? "again" : NULL));
        put_stay(page, stay, origin_us, unfolded);
        g_ptr_array_set_size(stay, 0);
    }
}
