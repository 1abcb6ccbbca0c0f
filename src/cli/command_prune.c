#include "api/assessor.h"
#include "base/error.h"
#include "cli/own_store.h"
#include "cli/table.h"
#include "filter/filter.h"
#include "store/upkeep.h"

static const char *const names[] = {
    [DATA_FULL_SAMPLES] = "full_samples", [DATA_SAMPLES] = "samples",
    [DATA_PROCESSES] = "processes",       [DATA_FILES] = "files",
    [DATA_ENVIRONMENTS] = "environments", [DATA_SCRIPTS] = "scripts",
    [DATA_ERROR_OUTPUT] = "error_output", [DATA_LINKS] = "links",
    [DATA_MOUNT_HEALTH] = "mount_health", [DATA_JOBS] = "jobs",
    [COUNT_SOFTWARE] = "software",        [COUNT_UNPLACED] = "unplaced",
};

static void add_count(Table *table, gint64 count)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, count);
    table_add(table, text);
}

static void print_counts(Page *page, const Upkeep *expired, const Upkeep *filtered)
{
    static const Column columns[] = {{"DATA"}, {"EXPIRED", COLUMN_RIGHT}, {"FILTERED", COLUMN_RIGHT}, {0}};
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        table_add(table, names[i]);
        add_count(table, expired->counts[i]);
        add_count(table, filtered->counts[i]);
    }
    table_print(table);
    if (expired->dry_run)
        g_string_append(page->text, "This is what would go. Nothing was changed.\n");
}

static void put_counts(Call *call, const Upkeep *expired, const Upkeep *filtered)
{
    g_autoptr(json_t) rows = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        json_t *row = json_object();
        json_put_text(row, "data", names[i]);
        json_put_number(row, "expired", expired->counts[i]);
        json_put_number(row, "filtered", filtered->counts[i]);
        json_array_append_new(rows, row);
    }
    if (!call_put_data(call, rows, "data,expired,filtered"))
        print_counts(call->page, expired, filtered);
}

static gboolean perform(Call *call, GError **error)
{
    if (call->operands[0])
        return fail(error, ERROR_USAGE, "prune takes no \"%s\" (the configuration says what goes)",
                    call->operands[0]);
    const Config *config = call_settings(call, error);
    g_autoptr(Filter) filter = config ? filter_new(config, error) : NULL;
    Upkeep expired = {.dry_run = call_get(call, "dry-run") != NULL}, filtered = expired;
    if (!filter || !own_store_open(call, expired.dry_run ? STORE_READ : STORE_CHANGE, error))
        return FALSE;
    Retention retention = retention_read(config);
    Assessor assessor = assessor_of_site();
    gint64 now_us = g_get_real_time();
    if ((!expired.dry_run && !store_advance_clock(call->store, now_us, UNKNOWN, &now_us, error)) ||
        (!filter_is_empty(filter) && !store_prune(call->store, filter_judge, filter, &filtered, error)) ||
        (!expired.dry_run && !store_assess_for(call->store, &assessor, ASSESS_ALL, UNKNOWN, error)) ||
        !store_expire(call->store, &retention, now_us, &expired, error) ||
        !store_reclaim(call->store, &expired, error))
        return FALSE;
    put_counts(call, &expired, &filtered);
    return TRUE;
}

static const Option options[] = {
    {"dry-run", NULL, "only say what would go"},
    {0},
};

const Command command_prune = {
    "prune",
    "apply the site's filters and retention to what is stored",
    OPERAND_OPTIONAL,
    "",
    options,
    perform,
    .local_only = TRUE,
};
