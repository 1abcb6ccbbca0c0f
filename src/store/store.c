/* Passes each call on to the kind of store that was opened. */
#include "store/type.h"

static const StoreType *type_of(Store *store)
{
    return *(const StoreType **)store;
}

void store_close(Store *store)
{
    if (store)
        type_of(store)->close(store);
}

void store_set_deadline(Store *store, gint64 deadline_us)
{
    type_of(store)->set_deadline(store, deadline_us);
}

gboolean store_apply(Store *store, const RecordBatch *batch, GError **error)
{
    return type_of(store)->apply(store, batch, error);
}

gboolean store_apply_past(Store *store, const RecordBatch *batch, const Assessor *assessor, GError **error)
{
    return type_of(store)->apply_past(store, batch, assessor, error);
}

GPtrArray *store_list_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error)
{
    return type_of(store)->list_jobs(store, viewer, filter, error);
}

gboolean store_visit_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, JobParts parts,
                          JobVisitor *visit, void *context, GError **error)
{
    return type_of(store)->visit_jobs(store, viewer, filter, parts, visit, context, error);
}

gboolean store_visit_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                          JobParts parts, JobVisitor *visit, void *context, GError **error)
{
    return type_of(store)->visit_page(store, viewer, filter, cursor, parts, visit, context, error);
}

GPtrArray *store_search_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                             const char *text, gint64 most_lines, GError **error)
{
    return type_of(store)->search_page(store, viewer, filter, cursor, text, most_lines, error);
}

Job *store_load_job(Store *store, const Viewer *viewer, const JobSelector *selector, JobParts parts,
                    GError **error)
{
    return type_of(store)->load_job(store, viewer, selector, parts, error);
}

RecordBatch *store_find_links(Store *store, const Viewer *viewer, const char *build_id, const char *watermark,
                              GError **error)
{
    return type_of(store)->find_links(store, viewer, build_id, watermark, error);
}

gboolean store_visit_series(Store *store, const Viewer *viewer, const JobSelector *selector,
                            const SeriesFilter *filter, SeriesVisitor *visit, void *context, GError **error)
{
    return type_of(store)->visit_series(store, viewer, selector, filter, visit, context, error);
}

gboolean store_visit_series_of_jobs(Store *store, const Viewer *viewer, const JobFilter *jobs,
                                    const SeriesFilter *filter, SeriesVisitor *visit, void *context,
                                    GError **error)
{
    return type_of(store)->visit_series_of_jobs(store, viewer, jobs, filter, visit, context, error);
}

RecordBatch *store_list_mounts(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error)
{
    return type_of(store)->list_mounts(store, viewer, filter, error);
}

gboolean store_visit_used_files(Store *store, const Viewer *viewer, const JobFilter *filter,
                                JobVisitor *visit, void *context, GError **error)
{
    return type_of(store)->visit_used_files(store, viewer, filter, visit, context, error);
}

gboolean store_visit_mount_health(Store *store, const HealthFilter *filter, HealthVisitor *visit,
                                  void *context, GError **error)
{
    return type_of(store)->visit_mount_health(store, filter, visit, context, error);
}

RecordBatch *store_pick_open_stays(Store *store, StayTest *wanted, void *context, GError **error)
{
    return type_of(store)->pick_open_stays(store, wanted, context, error);
}

gboolean store_note_clusters(Store *store, gint64 *mark, GHashTable *clusters, GError **error)
{
    return type_of(store)->note_clusters(store, mark, clusters, error);
}

Report *store_report(Store *store, const Viewer *viewer, const ReportQuestion *question, GError **error)
{
    return type_of(store)->report(store, viewer, question, error);
}

FindingsReport *store_report_findings(Store *store, const Viewer *viewer, const FindingsQuestion *question,
                                      GError **error)
{
    return type_of(store)->report_findings(store, viewer, question, error);
}

gboolean store_assess(Store *store, const Assessor *assessor, AssessScope scope, gboolean *more,
                      GError **error)
{
    return type_of(store)->assess(store, assessor, scope, more, error);
}

gboolean store_replay(Store *store, const ReplayRequest *request, GError **error)
{
    return type_of(store)->replay(store, request, error);
}

gboolean store_advance_clock(Store *store, gint64 wall_us, gint64 most_us, gint64 *now_us, GError **error)
{
    return type_of(store)->advance_clock(store, wall_us, most_us, now_us, error);
}

gboolean store_expire(Store *store, const Retention *retention, gint64 now_us, Upkeep *upkeep, GError **error)
{
    return type_of(store)->expire(store, retention, now_us, upkeep, error);
}

gboolean store_prune(Store *store, RecordJudge *judge, void *context, Upkeep *upkeep, GError **error)
{
    return type_of(store)->prune(store, judge, context, upkeep, error);
}

gboolean store_reclaim(Store *store, Upkeep *upkeep, GError **error)
{
    return type_of(store)->reclaim(store, upkeep, error);
}

gboolean store_erase(Store *store, const ErasedUser *user, Upkeep *upkeep, GError **error)
{
    return type_of(store)->erase(store, user, upkeep, error);
}

gboolean store_back_up(Store *store, const char *directory, GError **error)
{
    return type_of(store)->back_up(store, directory, error);
}

gboolean store_assess_for(Store *store, const Assessor *assessor, AssessScope scope, gint64 most_us,
                          GError **error)
{
    gint64 ends_us = most_us == UNKNOWN ? G_MAXINT64 : g_get_monotonic_time() + most_us;
    gboolean more = TRUE;
    do {
        if (!store_assess(store, assessor, scope, &more, error))
            return FALSE;
    } while (more && g_get_monotonic_time() < ends_us);
    return TRUE;
}

void script_match_free(void *pointer)
{
    ScriptMatch *match = pointer;
    job_free(match->job);
    g_array_unref(match->lines);
    g_free(match);
}

RecordBatch *store_open_stays(Store *store, GError **error)
{
    return store_pick_open_stays(store, NULL, NULL, error);
}
