/* The rows of a report, as one table. */
#include <math.h>
#include <string.h>

#include "cli/render.h"
#include "cli/table.h"

typedef const char *(*Formatter)(Page *page, const json_t *row, const char *name);

/* Small figures keep two digits, so that a short job does not read as none. */
static const char *format_hours(Page *page, const json_t *row, const char *name)
{
    double hours = field_figure(row, name);
    if (isnan(hours))
        return NULL;
    int decimals = hours == 0 ? 0 : CLAMP(1 - (int)floor(log10(hours)), 0, 6);
    return page_printf(page, "%.*f", decimals, hours);
}

static const char *format_date(Page *page, const json_t *row, const char *name)
{
    const char *time = format_text(page, row, name);
    return time ? page_keep(page, g_strndup(time, strcspn(time, "T"))) : NULL;
}

static const char *format_flag(G_GNUC_UNUSED Page *page, const json_t *row, const char *name)
{
    return json_is_true(json_object_get(row, name)) ? "yes" : "";
}

static const char *format_owner(Page *page, const json_t *row, G_GNUC_UNUSED const char *name)
{
    return format_user(page, row);
}

static const char *format_name(Page *page, const json_t *row, const char *name)
{
    const char *text = format_text(page, row, name);
    return text ? text : "(unknown)";
}

typedef struct {
    const char *field;
    Column column;
    Formatter format;
} Layout;

/* A field that is not here is not shown. */
static const Layout layouts[] = {
    {"period", {"PERIOD"}, format_text},
    {"cluster", {"CLUSTER"}, format_text},
    {"account", {"ACCOUNT"}, format_text},
    {"user", {"USER"}, format_owner},
    {"partition", {"PARTITION"}, format_text},
    {"size", {"CPUS", COLUMN_RIGHT}, format_text},
    {"nodes", {"NODES", COLUMN_RIGHT}, format_text},
    {"software", {"SOFTWARE", COLUMN_ELASTIC}, format_name},
    {"version", {"VERSION", COLUMN_ELASTIC}, format_text},
    {"user_compiled", {"USER COMPILED"}, format_flag},
    {"module", {"MODULE", COLUMN_ELASTIC}, format_text},
    {"library", {"LIBRARY", COLUMN_PATH}, format_text},
    {"language", {"LANGUAGE"}, format_text},
    {"name", {"PACKAGE", COLUMN_ELASTIC}, format_text},
    {"compiler", {"COMPILER", COLUMN_PATH}, format_name},
    {"path", {"PATH", COLUMN_PATH}, format_text},
    {"status", {"STATUS"}, format_text},
    {"node", {"NODE"}, format_name},
    {"code", {"FINDING"}, format_text},
    {"links", {"LINKS", COLUMN_RIGHT}, format_integer},
    {"jobs", {"JOBS", COLUMN_RIGHT}, format_integer},
    {"failed_jobs", {"FAILED", COLUMN_RIGHT}, format_integer},
    {"wasteful_jobs", {"WASTEFUL", COLUMN_RIGHT}, format_integer},
    {"users", {"USERS", COLUMN_RIGHT}, format_integer},
    {"cpu_hours", {"CPU HOURS", COLUMN_RIGHT}, format_hours},
    {"core_hours", {"CORE HOURS", COLUMN_RIGHT | COLUMN_OPTIONAL}, format_hours},
    {"failed_core_hours", {"FAILED CORE HOURS", COLUMN_RIGHT}, format_hours},
    {"wasted_core_hours", {"IDLE CORE HOURS", COLUMN_RIGHT}, format_hours},
    {"wasted_gpu_hours", {"IDLE GPU HOURS", COLUMN_RIGHT}, format_hours},
    {"top_failure", {"MOSTLY", COLUMN_OPTIONAL}, format_text},
    {"top_waste", {"MOSTLY", COLUMN_OPTIONAL}, format_text},
    {"last_used", {"LAST USED", COLUMN_OPTIONAL}, format_date},
};

void render_report(Page *page, const json_t *rows, const char *fields)
{
    g_auto(GStrv) names = g_strsplit(fields, ",", -1);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GArray) columns = g_array_new(TRUE, TRUE, sizeof(Column));
    for (char **name = names; *name; name++) {
        for (gsize i = 0; i < G_N_ELEMENTS(layouts); i++) {
            if (!g_str_equal(*name, layouts[i].field))
                continue;
            g_ptr_array_add(shown, (void *)&layouts[i]);
            g_array_append_vals(columns, &layouts[i].column, 1);
        }
    }
    g_autoptr(Table) table = table_new(page, &g_array_index(columns, Column, 0), 0);
    for (gsize row = 0; row < json_array_size(rows); row++) {
        for (guint i = 0; i < shown->len; i++) {
            const Layout *layout = shown->pdata[i];
            table_add(table, layout->format(page, json_array_get(rows, row), layout->field));
        }
    }
    table_print(table);
}
