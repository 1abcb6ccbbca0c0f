/* What a job ran: first the whole job's software, modules and packages, then each executable. */
#include "base/list.h"
#include "cli/render.h"
#include "cli/table.h"

enum {
    INDENT = 2,
    VALUE_COLUMN = 15,
};

static void put_line(Page *page, const char *label, const char *text)
{
    page_put_fact(page, label, VALUE_COLUMN, text);
}

/* A line for each item. */
static void put_items(Page *page, const char *label, const json_t *object, const char *name)
{
    g_autoptr(GBytes) list = json_dup_list(object, name);
    for (const char *item = NULL; (item = list_next(list, item)); label = "")
        put_line(page, label, item);
}

static void put_summary(Page *page, const json_t *software)
{
    static const Column columns[] = {
        {"CPU", COLUMN_RIGHT}, {"RUNS", COLUMN_RIGHT}, {"SOFTWARE", COLUMN_ELASTIC}, {0}};
    if (json_array_size(software) == 0)
        return;
    page_put_heading(page, "Software");
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < json_array_size(software); i++) {
        const json_t *entry = json_array_get(software, i);
        table_add(table, format_duration(page, entry, "cpu_seconds"));
        table_add(table, format_integer(page, entry, "runs"));
        table_add(table, format_software(page, entry));
    }
    table_print(table);
}

static void put_modules(Page *page, const json_t *job)
{
    if (json_array_size(json_object_get(job, "modules")) == 0)
        return;
    page_put_heading(page, "Modules");
    page_pad(page, INDENT);
    page_put_wrapped(page, STYLE_PLAIN, format_command(page, job, "modules"));
}

static void put_packages(Page *page, const json_t *packages)
{
    static const Column columns[] = {
        {"LANGUAGE"}, {"NAME", COLUMN_ELASTIC}, {"VERSION", COLUMN_ELASTIC}, {0}};
    if (json_array_size(packages) == 0)
        return;
    page_put_heading(page, "Packages");
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < json_array_size(packages); i++) {
        const json_t *package = json_array_get(packages, i);
        table_add(table, format_text(page, package, "language"));
        table_add(table, format_text(page, package, "name"));
        table_add(table, format_text(page, package, "version"));
    }
    table_print(table);
}

static void put_build(Page *page, const json_t *link)
{
    const char *built = format_time(page, link, "time");
    built = page_join(page, built, " ", format_labelled(page, "by", format_user(page, link)));
    built = page_join(page, built, " ", format_labelled(page, "on", format_text(page, link, "node")));
    built = page_join(page, built, " ", format_labelled(page, "in", format_text(page, link, "directory")));
    put_line(page, "Built", built ? built : "at an unknown time");
    put_line(page, "  Compiler", format_text(page, link, "compiler"));
    put_line(page, "  Modules", format_command(page, link, "modules"));
    put_items(page, "  Static", link, "static_libraries");
}

static gboolean is_build_of(const json_t *link, const json_t *executable)
{
    const json_t *build_ids = json_object_get(executable, "build_ids");
    for (gsize i = 0; i < json_array_size(build_ids); i++) {
        if (json_equal(json_array_get(build_ids, i), json_object_get(link, "build_id")))
            return TRUE;
    }
    return FALSE;
}

/* Marks the links that it has told of. */
static void put_executable(Page *page, const json_t *executable, const json_t *links, gboolean *told)
{
    const char *path = format_text(page, executable, "path");
    const char *runs = format_count(page, json_get_number(executable, "runs"), "run", "runs");
    const char *cpu = format_duration(page, executable, "cpu_seconds");
    page_put_heading(page, path ? path : "An unknown program");
    put_line(page, "Software", format_software(page, executable));
    put_line(page, "Used",
             page_join(page, runs, ", ", cpu ? page_join(page, cpu, " ", "of CPU time") : NULL));
    put_items(page, "Container", executable, "containers");
    put_items(page, "Environment", executable, "environments");
    put_items(page, "Scripts", executable, "scripts");
    put_items(page, "Build id", executable, "build_ids");
    for (gsize i = 0; i < json_array_size(links); i++) {
        if (is_build_of(json_array_get(links, i), executable)) {
            put_build(page, json_array_get(links, i));
            told[i] = TRUE;
        }
    }
    put_items(page, "Libraries", executable, "libraries");
}

static void put_output(Page *page, const json_t *link)
{
    page_put_heading(page, page_join(page, format_text(page, link, "output"), " ", "(linked in this job)"));
    put_line(page, "Build id", format_text(page, link, "build_id"));
    put_build(page, link);
}

void render_software(Page *page, const json_t *job)
{
    const json_t *executables = json_object_get(job, "executables");
    const json_t *links = json_object_get(job, "links");
    g_autofree gboolean *told = g_new0(gboolean, json_array_size(links) + 1);
    page_put_wrapped(page, STYLE_STRONG,
                     page_join(page, page_join(page, "Job", " ", format_job_id(page, job)),
                               ", from the OnDemand app ", format_text(page, job, "app")));
    put_summary(page, json_object_get(job, "software"));
    put_modules(page, job);
    put_packages(page, json_object_get(job, "packages"));
    for (gsize i = 0; i < json_array_size(executables); i++)
        put_executable(page, json_array_get(executables, i), links, told);
    for (gsize i = 0; i < json_array_size(links); i++) {
        if (!told[i])
            put_output(page, json_array_get(links, i));
    }
}
