#include "cli/report_storage.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/render.h"

#define COLUMNS                                                                                              \
    "mount.cluster,mount.path,mount.storage,mount.health.state,mount.health.worst_state,mount.verdict."      \
    "cause,"                                                                                                 \
    "id,alias,attempt,name,user,uid,read_bytes,write_bytes,metadata_calls,storm_calls_per_second,estimated," \
    "file,metadata_path"

/* A row for each job that a mount ranks, or for the mount alone. */
static void add_rows(json_t *rows, json_t *mount)
{
    static const char *const lists[] = {"jobs_by_bytes", "jobs_by_metadata", "jobs_in_storms"};
    gsize first = json_array_size(rows);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (gsize list = 0; list < G_N_ELEMENTS(lists); list++) {
        const json_t *jobs = json_object_get(mount, lists[list]);
        for (gsize i = 0; i < json_array_size(jobs); i++) {
            if (g_hash_table_add(seen, json_dumps(json_array_get(jobs, i), JSON_SORT_KEYS)))
                json_array_append_new(rows, json_copy(json_array_get(jobs, i)));
        }
    }
    if (json_array_size(rows) == first)
        json_array_append_new(rows, json_object());
    for (gsize i = first; i < json_array_size(rows); i++)
        json_object_set(json_array_get(rows, i), "mount", mount);
}

static gboolean check_options(const Call *call, GError **error)
{
    static const char *const foreign[] = {"by", "user", "account", "partition", "declared"};
    for (gsize i = 0; i < G_N_ELEMENTS(foreign); i++) {
        if (call_get(call, foreign[i]))
            return fail(error, ERROR_USAGE, "the storage report weighs all jobs together (leave out --%s)",
                        foreign[i]);
    }
    return TRUE;
}

gboolean report_storage(Call *call, GError **error)
{
    if (call->format == OUTPUT_TEXT && !call_get(call, "limit"))
        call_set(call, "limit", "5");
    g_autoptr(json_t) report = check_options(call, error) ? call_ask(call, "storage", error) : NULL;
    if (!report)
        return FALSE;
    const json_t *mounts = json_object_get(report, "mounts");
    g_autoptr(json_t) rows = json_array();
    for (gsize i = 0; call->format == OUTPUT_CSV && i < json_array_size(mounts); i++)
        add_rows(rows, json_array_get(mounts, i));
    if (call_put_data(call, call->format == OUTPUT_CSV ? rows : report, COLUMNS))
        return TRUE;
    if (json_array_size(mounts) > 0)
        render_storage(call->page, report);
    else
        log_line("no use or probe of %s is recorded in that time (--since 1d looks further back)",
                 call_get(call, "mount") ? call_get(call, "mount") : "any mount");
    return TRUE;
}
