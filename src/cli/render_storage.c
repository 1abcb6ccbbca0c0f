/* The storage report: a table of the mounts, and then a section for each that has something to tell. */
#include <math.h>

#include "base/list.h"
#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

enum {
    INDENT = 2,
    FACT_COLUMN = 13,
    MOST_ROWS = 5, /* of the lists that --limit does not cut */
    NOTABLE_BYTES = 1 << 20,
    NOTABLE_CALLS = 1000,
};

static Style style_of(const json_t *health)
{
    if (field_is(health, "worst_state", "ok"))
        return STYLE_GOOD;
    return field_is(health, "state", "hung") || field_is(health, "state", "failing") ? STYLE_BAD
                                                                                     : STYLE_WARNING;
}

static const char *describe_state(Page *page, const json_t *health)
{
    const char *state = format_text(page, health, "state"), *worst = format_text(page, health, "worst_state");
    return g_strcmp0(state, worst) == 0 ? state
                                        : page_join(page, state, ", ", format_labelled(page, "was", worst));
}

static const char *describe_nodes(Page *page, const json_t *health)
{
    const char *all = format_integer(page, health, "node_count");
    gsize troubled = json_array_size(json_object_get(health, "troubled_nodes"));
    return troubled > 0 ? page_join(page, page_printf(page, "%zu", troubled), " of ", all) : all;
}

static void add_load(Page *page, Table *table, const json_t *row)
{
    table_add(table, format_estimate(page, row, format_size(page, row, "read_bytes")));
    table_add(table, format_estimate(page, row, format_size(page, row, "write_bytes")));
    table_add(table, format_estimate(page, row, format_integer(page, row, "metadata_calls")));
}

#define LOAD_COLUMNS                                                                                         \
    {"READ", COLUMN_RIGHT}, {"WRITTEN", COLUMN_RIGHT},                                                       \
    {                                                                                                        \
        "METADATA", COLUMN_RIGHT                                                                             \
    }

static void put_mounts(Page *page, const json_t *mounts, gboolean clusters)
{
    static const Column columns[] = {
        {"CLUSTER"},
        {"MOUNT", COLUMN_PATH},
        {"STORAGE", COLUMN_OPTIONAL},
        {"HEALTH"},
        {"NODES", COLUMN_RIGHT | COLUMN_OPTIONAL},
        {"PROBE", COLUMN_RIGHT | COLUMN_OPTIONAL},
        {"JOBS", COLUMN_RIGHT},
        LOAD_COLUMNS,
        {0},
    };
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < json_array_size(mounts); i++) {
        const json_t *mount = json_array_get(mounts, i), *health = json_object_get(mount, "health");
        table_add(table, clusters ? format_text(page, mount, "cluster") : NULL);
        table_add_styled(table, STYLE_STRONG, format_text(page, mount, "path"));
        table_add(table, format_text(page, mount, "storage"));
        table_add_styled(table, style_of(health), describe_state(page, health));
        table_add(table, describe_nodes(page, health));
        table_add(table, format_duration(page, health, "latency_seconds"));
        table_add(table, format_integer(page, mount, "job_count"));
        add_load(page, table, mount);
    }
    table_print(table);
}

static void put_title(Page *page, const char *title)
{
    page_end_line(page);
    page_put_note(page, INDENT, STYLE_STRONG, title);
}

static void put_rest(Page *page, gint64 count, gsize shown)
{
    if (count > (gint64)shown)
        page_put_note(page, INDENT, STYLE_FAINT,
                      page_printf(page, "and %" G_GINT64_FORMAT " more", count - (gint64)shown));
}

/* For jobs or users. `path` is the field with a job's busiest. */
static void put_loads(Page *page, const char *title, const json_t *rows, const char *path, gsize limit)
{
    static const Column columns[] = {
        {"JOB"},
        {"USER", COLUMN_ELASTIC, -12},
        {"JOBS", COLUMN_RIGHT},
        LOAD_COLUMNS,
        {"NAME", COLUMN_ELASTIC | COLUMN_OPTIONAL, -12},
        {"MOSTLY", COLUMN_PATH},
        {0},
    };
    if (json_array_size(rows) == 0)
        return;
    put_title(page, title);
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < MIN(json_array_size(rows), limit); i++) {
        const json_t *row = json_array_get(rows, i);
        table_add(table, format_job_id(page, row));
        table_add(table, format_user(page, row));
        table_add(table, format_integer(page, row, "job_count"));
        add_load(page, table, row);
        table_add(table, format_text(page, row, "name"));
        table_add(table, format_text(page, row, path));
    }
    table_print(table);
}

static void put_verdict(Page *page, const json_t *verdict)
{
    page_put_note(page, INDENT, STYLE_BAD,
                  page_join(page, "Verdict", ": ", format_text(page, verdict, "summary")));
    const char *when =
        page_join(page, format_time(page, verdict, "since"), " to ", format_time(page, verdict, "until"));
    page_put_fact(page, "From", FACT_COLUMN, when);
    g_autoptr(GBytes) evidence = json_dup_list(verdict, "evidence");
    const char *label = "Evidence";
    for (const char *sentence = NULL; (sentence = list_next(evidence, sentence)); label = "")
        page_put_fact(page, label, FACT_COLUMN, sentence);
    const json_t *jobs = json_object_get(verdict, "jobs");
    put_loads(page, "Jobs that cause it", jobs, field_is(verdict, "load", "bytes") ? "file" : "metadata_path",
              MOST_ROWS);
    put_rest(page, json_get_number(verdict, "job_count"), MOST_ROWS);
}

static void put_troubled_nodes(Page *page, const json_t *nodes)
{
    static const Column columns[] = {
        {"NODE"},
        {"HEALTH"},
        {"SINCE"},
        {"IN ALL", COLUMN_RIGHT},
        {"WORST PROBE", COLUMN_RIGHT},
        {"ERROR", COLUMN_ELASTIC},
        {0},
    };
    if (json_array_size(nodes) == 0)
        return;
    put_title(page, "Nodes with trouble");
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < MIN(json_array_size(nodes), MOST_ROWS); i++) {
        const json_t *node = json_array_get(nodes, i);
        table_add(table, format_text(page, node, "node"));
        table_add_styled(table, style_of(node), describe_state(page, node));
        table_add(table, format_time(page, node, "since"));
        table_add(table, format_duration(page, node, "troubled_seconds"));
        table_add(table, format_duration(page, node, "worst_latency_seconds"));
        table_add(table, format_text(page, node, "error"));
    }
    table_print(table);
    put_rest(page, (gint64)json_array_size(nodes), MOST_ROWS);
}

static void put_hot_files(Page *page, const json_t *files)
{
    static const Column columns[] = {
        {"JOBS", COLUMN_RIGHT},    {"AT ONCE", COLUMN_RIGHT},
        {"READ", COLUMN_RIGHT},    {"SIZE", COLUMN_RIGHT | COLUMN_OPTIONAL},
        {"USERS", COLUMN_ELASTIC}, {"NODE"},
        {"PATH", COLUMN_PATH},     {0},
    };
    if (json_array_size(files) == 0)
        return;
    put_title(page, "Hot files");
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        table_add(table, format_integer(page, file, "job_count"));
        table_add(table, format_integer(page, file, "jobs_at_once"));
        table_add(table, format_estimate(page, file, format_size(page, file, "read_bytes")));
        table_add(table, format_size(page, file, "size_bytes"));
        table_add(table, format_command(page, file, "users"));
        table_add(table, format_text(page, file, "node"));
        table_add(table, format_text(page, file, "path"));
    }
    table_print(table);
}

static void put_storm(Page *page, const json_t *row, const char *who)
{
    const char *rate = format_estimate(page, row, format_integer(page, row, "storm_calls_per_second"));
    const char *text = page_join(page, "Metadata storm", ": ", page_join(page, rate, " calls/s from ", who));
    text = page_join(page, text, " of ", format_user(page, row));
    page_put_note(page, INDENT, STYLE_WARNING,
                  page_join(page, text, ", mostly on ", format_text(page, row, "metadata_path")));
}

static void put_storms(Page *page, const json_t *mount)
{
    const json_t *jobs = json_object_get(mount, "jobs_in_storms"),
                 *users = json_object_get(mount, "users_in_storms");
    if (json_array_size(jobs) + json_array_size(users) > 0)
        page_end_line(page);
    for (gsize i = 0; i < json_array_size(jobs); i++)
        put_storm(page, json_array_get(jobs, i),
                  format_labelled(page, "job", format_job_id(page, json_array_get(jobs, i))));
    for (gsize i = 0; i < json_array_size(users); i++) {
        gint64 count = json_get_number(json_array_get(users, i), "job_count");
        if (count > 1)
            put_storm(page, json_array_get(users, i), format_count(page, count, "job", "jobs"));
    }
}

static gboolean has_notable_load(const json_t *mount)
{
    return MAX(json_get_number(mount, "read_bytes"), json_get_number(mount, "write_bytes")) >=
               NOTABLE_BYTES ||
           MAX(json_get_number(mount, "metadata_calls"),
               MAX(json_get_number(mount, "reads"), json_get_number(mount, "writes"))) >= NOTABLE_CALLS;
}

static void put_section(Page *page, const json_t *mount, gboolean clusters, gboolean is_alone)
{
    const json_t *nodes = json_object_get(json_object_get(mount, "health"), "troubled_nodes");
    const json_t *hot_files = json_object_get(mount, "hot_files");
    gboolean has_load = is_alone ? json_get_number(mount, "job_count") > 0 : has_notable_load(mount);
    if (!has_load && json_array_size(nodes) + json_array_size(hot_files) == 0)
        return;
    const char *title = page_join(page, format_text(page, mount, "path"), ", also at ",
                                  format_command(page, mount, "other_paths"));
    page_put_heading(page,
                     page_join(page, title, " on ", clusters ? format_text(page, mount, "cluster") : NULL));
    if (json_is_object(json_object_get(mount, "verdict")))
        put_verdict(page, json_object_get(mount, "verdict"));
    put_troubled_nodes(page, nodes);
    put_storms(page, mount);
    put_hot_files(page, hot_files);
    put_loads(page, "Jobs by bytes", json_object_get(mount, "jobs_by_bytes"), "file", G_MAXSIZE);
    put_loads(page, "Jobs by metadata calls", json_object_get(mount, "jobs_by_metadata"), "metadata_path",
              G_MAXSIZE);
    if (json_get_number(mount, "user_count") <= 1)
        return;
    put_loads(page, "Users by bytes", json_object_get(mount, "users_by_bytes"), "file", G_MAXSIZE);
    put_loads(page, "Users by metadata calls", json_object_get(mount, "users_by_metadata"), "file",
              G_MAXSIZE);
}

void render_storage(Page *page, const json_t *report)
{
    const json_t *mounts = json_object_get(report, "mounts");
    gboolean clusters = field_varies(mounts, "cluster"), estimated = field_is_ever_true(mounts, "estimated");
    const char *span =
        page_join(page, format_time(page, report, "since"), " to ", format_time(page, report, "until"));
    page_put_wrapped(page, STYLE_PLAIN, page_join(page, "Storage", " from ", span));
    if (json_is_false(json_object_get(report, "all_jobs")))
        page_put_wrapped(
            page, STYLE_FAINT,
            "Only your own jobs are counted. An administrator sees all, and the cause of any trouble.");
    page_end_line(page);
    put_mounts(page, mounts, clusters);
    for (gsize i = 0; i < json_array_size(mounts); i++) {
        put_section(page, json_array_get(mounts, i), clusters, json_array_size(mounts) == 1);
        estimated |= field_is_ever_true(json_object_get(json_array_get(mounts, i), "hot_files"), "estimated");
    }
    gboolean thinned = json_is_false(json_object_get(report, "hot_files_complete"));
    if (estimated || thinned)
        page_end_line(page);
    if (estimated)
        page_put_wrapped(page, STYLE_FAINT, ESTIMATE_LEGEND);
    if (thinned)
        page_put_wrapped(page, STYLE_WARNING,
                         "Too many files were read to follow each, so a hot one may be missing or too low. "
                         "Take a shorter span, or one --mount.");
}
