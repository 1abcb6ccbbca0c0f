#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

enum {
    INDENT = 2,
    FACT_COLUMN = 13,
    MOST_EXECUTABLES = 10,
    MOST_FILES = 5,
    MOST_SOFTWARE = 3,
    MOST_FAILURES = 6,
    MOST_COMMAND_LINES = 3,
};

/* Less unattributed CPU time than either is only what starting a job costs. */
#define NOTABLE_SECONDS 0.1
#define NOTABLE_SHARE 0.01

static const char *describe_ending(Page *page, const json_t *job)
{
    const char *state = format_text(page, job, "state");
    state = state ? page_keep(page, g_strdelimit(g_strdup(state), "_", ' ')) : "unknown";
    const char *signal = format_signal(page, job, "signal");
    if (signal)
        return page_join(page, state, ", killed by ", signal);
    if (json_get_number(job, "exit_code") > 0)
        return page_join(page, state, " with exit code ", format_integer(page, job, "exit_code"));
    return state;
}

void render_title(Page *page, const json_t *job)
{
    const char *title = page_join(page, "Job", " ", format_job_id(page, job));
    const char *ending = describe_ending(page, job);
    const char *name = format_text(page, job, "name");
    page_put(page, STYLE_STRONG, title);
    if (name) {
        int room = page->terminal.width - page->column - (int)strlen(ending) - (int)strlen(" (): ");
        page_put(
            page, STYLE_STRONG,
            page_printf(page, " (%s)", page_cut(page, page_printable(page, name), MAX(room, 3), CUT_END)));
    }
    page_put(page, STYLE_PLAIN, ": ");
    page_put(page, format_job_style(job), ending);
    page_end_line(page);
}

static void put_fact(Page *page, const char *label, const char *text)
{
    page_put_fact(page, label, FACT_COLUMN, text);
}

/* Adds ", LABEL VALUE" if the job has the field. */
static const char *add_clause(Page *page, const char *text, const char *label, const json_t *job,
                              const char *name)
{
    return page_join(page, text, ", ", format_labelled(page, label, format_text(page, job, name)));
}

static void put_people_and_places(Page *page, const json_t *job)
{
    const char *user = format_text(page, job, "user");
    user = user ? user : format_labelled(page, "uid", format_integer(page, job, "uid"));
    put_fact(page, "User", add_clause(page, user, "account", job, "account"));

    const char *place = add_clause(page, format_nodes(page, job, "nodes"), "partition", job, "partition");
    place = add_clause(page, place, "QOS", job, "qos");
    place = add_clause(page, place, "cluster", job, "cluster");
    put_fact(page, "Where",
             format_text(page, job, "alias") ? add_clause(page, place, "id", job, "id") : place);
}

static void put_times(Page *page, const json_t *job)
{
    gint64 submitted_us = field_time(job, "submitted");
    gint64 started_us = field_time(job, "started");
    gboolean waited = submitted_us != UNKNOWN && started_us > submitted_us;
    const char *wait = waited ? format_seconds(page, (double)(started_us - submitted_us) / SECOND_US) : NULL;
    if (started_us == UNKNOWN)
        put_fact(page, "Submitted", format_time(page, job, "submitted"));
    put_fact(page, "Started", page_join(page, format_time(page, job, "started"), ", after waiting ", wait));
    put_fact(page, "Ended", format_time(page, job, "ended"));
    put_fact(page, "Reason", format_text(page, job, "reason"));

    gint64 attempts = json_get_number(job, "attempts");
    if (attempts > 1)
        put_fact(page, "Attempt",
                 page_printf(page, "%" G_GINT64_FORMAT " (--attempt chooses from 0 to %" G_GINT64_FORMAT ")",
                             json_get_number(job, "attempt"), attempts - 1));
}

static void put_paths(Page *page, const json_t *job)
{
    const char *command = format_command(page, job, "command");
    int room = MOST_COMMAND_LINES * (page->terminal.width - FACT_COLUMN);
    put_fact(page, "Command", command ? page_cut(page, page_printable(page, command), room, CUT_END) : NULL);
    put_fact(page, "Directory", format_text(page, job, "directory"));
    const char *output = format_text(page, job, "stdout_path");
    const char *errors = format_text(page, job, "stderr_path");
    put_fact(page, "Output", output);
    put_fact(page, "Errors", g_strcmp0(output, errors) != 0 ? errors : NULL);
}

/* The heaviest, and those behind it that had a notable share of the CPU time. */
static void put_main_software(Page *page, const json_t *job)
{
    const json_t *software = json_object_get(job, "software");
    double least = NOTABLE_SHARE * field_figure(json_array_get(software, 0), "cpu_seconds");
    const char *names = NULL;
    for (gsize i = 0; i < MIN(json_array_size(software), MOST_SOFTWARE); i++) {
        if (i == 0 || field_figure(json_array_get(software, i), "cpu_seconds") > least)
            names = page_join(page, names, ", ", format_software(page, json_array_get(software, i)));
    }
    put_fact(page, "OnDemand", format_text(page, job, "app"));
    put_fact(page, "Software", names);
}

static void put_note(Page *page, Style style, const char *text)
{
    page_put_note(page, INDENT, style, text);
}

static void add_executable(Page *page, Table *table, const json_t *executable)
{
    gboolean failed = json_get_number(executable, "failures") > 0;
    table_add(table, format_duration(page, executable, "cpu_seconds"));
    table_add(table, format_integer(page, executable, "runs"));
    table_add_styled(table, STYLE_BAD, failed ? format_integer(page, executable, "failures") : "");
    table_add(table, format_size(page, executable, "peak_memory_bytes"));
    table_add(table, format_size(page, executable, "all_read_bytes"));
    table_add(table, format_size(page, executable, "all_write_bytes"));
    table_add(table, format_text(page, executable, "path"));
}

static const char *describe_executables(Page *page, const json_t *used)
{
    const char *processes = format_count(page, json_get_number(used, "processes"), "process", "processes");
    const char *cpu = format_duration(page, used, "cpu_seconds");
    const char *totals =
        page_join(page, processes, ", ", cpu ? page_join(page, cpu, " ", "of CPU time") : NULL);
    return page_join(page, "Programs", ": ", totals);
}

static void put_executables(Page *page, const json_t *job)
{
    static const Column columns[] = {
        {"CPU", COLUMN_RIGHT},
        {"RUNS", COLUMN_RIGHT},
        {"FAILED", COLUMN_RIGHT},
        {"MEMORY", COLUMN_RIGHT},
        {"READ", COLUMN_RIGHT | COLUMN_OPTIONAL},
        {"WRITTEN", COLUMN_RIGHT | COLUMN_OPTIONAL},
        {"PATH", COLUMN_PATH},
        {0},
    };
    const json_t *executables = json_object_get(job, "executables");
    const json_t *used = json_object_get(job, "used");
    gsize count = json_array_size(executables);
    if (count == 0 && isnan(field_figure(used, "cpu_seconds")))
        return;
    page_put_heading(page, describe_executables(page, used));
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < MIN(count, MOST_EXECUTABLES); i++)
        add_executable(page, table, json_array_get(executables, i));
    if (count > 0)
        table_print(table);
    if (count > MOST_EXECUTABLES)
        put_note(page, STYLE_FAINT,
                 page_printf(page, "and %zu more (--json lists them all)", count - MOST_EXECUTABLES));

    double unattributed = field_figure(used, "unattributed_cpu_seconds");
    if (unattributed > fmax(NOTABLE_SECONDS, NOTABLE_SHARE * field_figure(used, "cpu_seconds")))
        put_note(page, STYLE_FAINT,
                 page_printf(page, "%s of the CPU time belongs to no known program",
                             format_seconds(page, unattributed)));
}

static void put_files(Page *page, const char *title, const json_t *rows, const char *advice)
{
    if (json_array_size(rows) == 0)
        return;
    page_put_heading(page, title);
    render_files(page, rows, &(FilesLayout){MOST_FILES, INDENT, FALSE, advice});
}

static void put_failures(Page *page, const json_t *job, const json_t *failed)
{
    gint64 oom_kills = json_get_number(json_object_get(job, "used"), "oom_kills");
    if (json_array_size(failed) == 0 && oom_kills <= 0)
        return;
    page_put_heading(page, "Failed processes");
    gsize omitted = json_array_size(failed) > 0 ? render_failures(page, failed, MOST_FAILURES, INDENT) : 0;
    if (omitted > 0)
        put_note(page, STYLE_FAINT,
                 page_printf(page, "and %zu before these (jobtrail procs --failed lists them)", omitted));
    if (oom_kills > 0)
        put_note(page, STYLE_BAD,
                 page_printf(page, "The kernel killed %s for lack of memory.",
                             format_count(page, oom_kills, "process", "processes")));
}

/* Gaps come by cause. Tells of the cause at `first` once, for all its nodes, and returns the next index. */
static gsize put_gap(Page *page, const json_t *gaps, gsize first)
{
    const json_t *gap = json_array_get(gaps, first);
    const char *cause = json_get_text(gap, "cause");
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    gint64 count = UNKNOWN;
    gsize next = first;
    for (; next < json_array_size(gaps) && field_is(json_array_get(gaps, next), "cause", cause); next++) {
        g_ptr_array_add(alike, json_array_get(gaps, next));
        count = known_sum(count, json_get_number(json_array_get(gaps, next), "count"));
    }
    const char *text = count > 1 ? page_printf(page, "%s (%" G_GINT64_FORMAT ")", cause, count) : cause;
    text = page_join(page, text, " on ", format_nodes_of(page, alike));
    text = page_join(page, text, ": ", format_text(page, gap, "detail"));
    put_note(page, STYLE_WARNING, text ? text : "unknown");
    return next;
}

void render_gaps(Page *page, const json_t *gaps)
{
    if (json_array_size(gaps) > 0)
        page_put_heading(page, "Gaps in this record");
    for (gsize i = 0; i < json_array_size(gaps);)
        i = put_gap(page, gaps, i);
}

void render_file_gaps(Page *page, const json_t *job)
{
    static const char pattern[] = "file|directories|mounts|calls|\\bio\\b";
    const json_t *gaps = json_object_get(job, "gaps");
    g_autoptr(json_t) chosen = json_array();
    for (gsize i = 0; i < json_array_size(gaps); i++) {
        const char *cause = format_text(page, json_array_get(gaps, i), "cause");
        if (cause && g_regex_match_simple(pattern, cause, 0, 0))
            json_array_append(chosen, json_array_get(gaps, i));
    }
    render_gaps(page, chosen);
}

void render_show(Page *page, const json_t *job, const json_t *timeline, const json_t *failed)
{
    const json_t *findings = json_object_get(job, "findings");
    render_title(page, job);
    render_findings(page, findings);
    if (json_array_size(findings) > 0)
        page_put_heading(page, "The job");
    put_people_and_places(page, job);
    put_times(page, job);
    put_paths(page, job);
    put_main_software(page, job);
    render_resources(page, job, timeline);
    render_gpus(page, json_object_get(job, "gpus"));
    put_executables(page, job);
    put_files(page, "Mounts", json_object_get(job, "mounts"), "jobtrail files --by mount lists them");
    put_files(page, "Files", json_object_get(job, "files"), "jobtrail files lists them");
    put_failures(page, job, failed);
    render_gaps(page, json_object_get(job, "gaps"));
}
