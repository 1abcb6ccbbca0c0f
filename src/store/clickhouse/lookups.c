/* Questions about one job, and about records that need none. */
#include "base/list.h"
#include "store/binding.h"
#include "store/chunk.h"
#include "store/clickhouse/private.h"

enum {
    RIVALS = 32 /* of the rows that may be meant, since some are outdated */
};

static void add_answers(GPtrArray *ids, Answer answer)
{
    while (answer_next(&answer))
        g_ptr_array_add(ids, g_strdup(answer_text(&answer)));
    answer_clear(&answer);
}

static GString *visible_on(const Viewer *viewer, const char *cluster)
{
    GString *condition = g_string_new("status = 1");
    sql_require_visible(condition, viewer);
    sql_require(condition, "cluster", cluster);
    return condition;
}

static void add_named(House *house, const Viewer *viewer, const JobSelector *selector, gboolean parts,
                      GPtrArray *ids)
{
    g_autoptr(GString) condition = visible_on(viewer, selector->cluster);
    sql_put_named(g_string_append(condition, " AND "), selector->job, parts);
    add_answers(ids, client_ask(&house->client,
                                "SELECT id FROM @jobs WHERE %s ORDER BY began_us DESC, length(job) DESC, job "
                                "DESC LIMIT %d BY cluster",
                                condition->str, RIVALS));
}

static void add_latest(House *house, const Viewer *viewer, const char *cluster, GPtrArray *ids)
{
    g_autoptr(GString) condition = visible_on(viewer, cluster);
    g_autofree char *name = viewer->administrator || viewer->cluster_administrator
                                ? NULL
                                : name_of_person("uid", NULL, viewer->uid);
    g_autoptr(GArray) months = jobs_months(house, name, UNKNOWN);
    for (guint i = 0, before = ids->len; i < months->len && ids->len < before + RIVALS / 4; i++)
        add_answers(ids, client_ask(&house->client,
                                    "SELECT id FROM @jobs WHERE queued_month = " NUMERAL
                                    " AND %s AND is_latest = 1%s ORDER BY " LATEST_FIRST " LIMIT %d",
                                    g_array_index(months, gint64, i), condition->str,
                                    cluster ? "" : " AND is_login = 0", RIVALS));
}

/* Loads the one of those ids that the scratch store chooses. Mostly there is no other, and one read does. */
static void load_chosen(House *house, const Viewer *viewer, const JobSelector *selector, GPtrArray *ids,
                        const Needs *needs)
{
    Workspace *workspace = house->workspace;
    ids_sort_unique(ids);
    workspace_load_jobs(workspace, ids, ids->len == 1 ? needs : &(Needs){0});
    g_autoptr(Job) job = house->client.error
                             ? NULL
                             : store_load_job(workspace->store, viewer, selector, 0, &house->client.error);
    if (!job || ids->len == 1)
        return;
    g_ptr_array_set_size(ids, 0);
    g_ptr_array_add(ids, id_of_job(job->state->head.cluster, job->state->head.job));
    workspace_load_jobs(workspace, ids, needs);
}

static void load_selected(House *house, const Viewer *viewer, const JobSelector *selector, const Needs *needs)
{
    g_autoptr(GPtrArray) ids = ids_new();
    gboolean last = g_str_equal(selector->job, "last");
    if (last)
        add_latest(house, &(Viewer){.uid = viewer->uid, .clusters = viewer->clusters}, selector->cluster,
                   ids);
    else
        add_named(house, viewer, selector, FALSE, ids);
    load_chosen(house, viewer, selector, ids, needs);
    if (g_error_matches(house->client.error, ERROR_DOMAIN, ERROR_NOT_FOUND) && house->checked_us != UNKNOWN) {
        client_end(&house->client, NULL);
        if (!last)
            add_named(house, viewer, selector, TRUE, ids);
        else if (viewer->administrator || viewer->cluster_administrator)
            add_latest(house, viewer, selector->cluster, ids);
        load_chosen(house, viewer, selector, ids, needs);
    }
}

Job *clickhouse_load_job(Store *store, const Viewer *viewer, const JobSelector *selector, JobParts parts,
                         GError **error)
{
    House *house = house_begin(store);
    load_selected(house, viewer, selector, &(Needs){parts});
    return client_end(&house->client, error)
               ? store_load_job(house->workspace->store, viewer, selector, parts, error)
               : NULL;
}

gboolean clickhouse_visit_series(Store *store, const Viewer *viewer, const JobSelector *selector,
                                 const SeriesFilter *filter, SeriesVisitor *visit, void *context,
                                 GError **error)
{
    House *house = house_begin(store);
    load_selected(house, viewer, selector, &(Needs){.series = filter});
    return client_end(&house->client, error) &&
           store_visit_series(house->workspace->store, viewer, selector, filter, visit, context, error);
}

RecordBatch *clickhouse_find_links(Store *store, const Viewer *viewer, const char *build_id,
                                   const char *watermark, GError **error)
{
    House *house = house_begin(store);
    g_autoptr(GPtrArray) ids = ids_new();
    if (build_id)
        g_ptr_array_add(ids, g_strconcat(ID_OF_BUILD, build_id, NULL));
    if (watermark)
        g_ptr_array_add(ids, g_strconcat(ID_OF_WATERMARK, watermark, NULL));
    workspace_empty(house->workspace);
    workspace_load(house->workspace, ids, PART(DATA_LINKS));
    return client_end(&house->client, error)
               ? store_find_links(house->workspace->store, viewer, build_id, watermark, error)
               : NULL;
}

static void load_health_of_nodes(Workspace *workspace, GBytes *nodes, gint64 since_us, gint64 until_us)
{
    g_autoptr(GPtrArray) ids = ids_new();
    gint64 first = chunk_hour(time_bounded(since_us)), last = chunk_hour(time_bounded(until_us));
    for (const char *node = NULL; (node = list_next(nodes, node));) {
        for (gint64 hour = first; hour <= last; hour++)
            g_ptr_array_add(ids, id_of_health(hour * HOUR_US, node));
    }
    ids_sort_unique(ids);
    workspace_load(workspace, ids, PART(DATA_MOUNT_HEALTH));
    workspace_hide_old_health(workspace);
}

gboolean clickhouse_visit_mount_health(Store *store, const HealthFilter *filter, HealthVisitor *visit,
                                       void *context, GError **error)
{
    House *house = house_begin(store);
    workspace_empty(house->workspace);
    gint64 latest_us = known_sum(filter->until_us, LONGEST_SPAN_US);
    if (filter->nodes)
        load_health_of_nodes(house->workspace, filter->nodes, filter->since_us, latest_us);
    else
        workspace_load_health(house->workspace, filter->since_us, latest_us);
    return client_end(&house->client, error) &&
           store_visit_mount_health(house->workspace->store, filter, visit, context, error);
}

typedef struct {
    StayTest *wanted;
    void *context;
    RecordBatch *totals;
} Picking;

static void pick_stays(House *house, const GPtrArray *ids, void *context)
{
    Picking *picking = context;
    workspace_load_jobs(house->workspace, ids, &(Needs){0});
    g_autoptr(RecordBatch) some = house->client.error
                                      ? NULL
                                      : store_pick_open_stays(house->workspace->store, picking->wanted,
                                                              picking->context, &house->client.error);
    if (some)
        record_batch_add_all(picking->totals, some);
}

RecordBatch *clickhouse_pick_open_stays(Store *store, StayTest *wanted, void *context, GError **error)
{
    House *house = house_begin(store);
    g_autoptr(RecordBatch) totals = record_batch_new();
    ids_visit_where(house, "@jobs FINAL", "stage = 0 AND has_open_stay = 1", ids_at_once(PARTS_CORE),
                    pick_stays, &(Picking){wanted, context, totals});
    return client_end(&house->client, error) ? g_steal_pointer(&totals) : NULL;
}
