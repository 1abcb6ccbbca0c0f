/* The storage report: for each mount its health, who loads it, and why it is slow. */
#include <math.h>

#include "api/storage_documents.h"
#include "base/error.h"
#include "base/list.h"

#define USUAL_SPAN_US (5 * MINUTE_US)

enum {
    USUAL_LIMIT = 10
};

void storage_put_names(json_t *object, const char *field, const GPtrArray *names)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        list_append(list, names->pdata[i]);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(list);
    json_put_list(object, field, bytes);
}

static void put_load(json_t *object, const Load *load)
{
    static const char *const names[] = {"read_bytes", "write_bytes", "reads", "writes", "metadata_calls"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        json_put_number(object, names[i], load->figures[i]);
    double storm = load_measure(load, MEASURE_STORM);
    json_object_set_new(object, "storm_calls_per_second", document_figure(storm > 0 ? round(storm) : NAN));
    document_put_boolean(object, "estimated", load->figures[LOAD_ESTIMATED_US] > 0);
}

json_t *storage_describe_job(const Load *load)
{
    json_t *object = json_object();
    document_put_identity(object, &load->job);
    put_load(object, load);
    json_put_text(object, "file", load->paths[STRAIN_BYTES]);
    json_put_text(object, "metadata_path", load->paths[STRAIN_METADATA]);
    return object;
}

static json_t *describe_user(const Load *load)
{
    json_t *object = json_object();
    json_put_text(object, "user", load->job.state->user);
    json_put_number(object, "uid", load->job.state->uid);
    json_put_number(object, "job_count", load->jobs);
    put_load(object, load);
    return object;
}

static void put_rankings(json_t *object, const char *what, const GPtrArray *loads, gint64 limit,
                         json_t *(*describe)(const Load *load))
{
    static const char *const endings[MEASURE_COUNT] = {"_by_bytes", "_by_metadata", "_in_storms"};
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        g_autofree char *field = g_strconcat(what, endings[measure], NULL);
        g_autoptr(GPtrArray) ranked = loads_rank(loads, measure, limit);
        json_t *rows = json_put_array(object, field);
        for (guint i = 0; i < ranked->len; i++)
            json_array_append_new(rows, describe(ranked->pdata[i]));
    }
}

static void put_hot_file(json_t *object, const HotFile *file)
{
    json_put_text(object, "path", file->path);
    json_put_text(object, "node", file->node);
    json_put_number(object, "job_count", file->readers->len);
    json_put_number(object, "jobs_at_once", file->at_once);
    json_object_set_new(object, "read_bytes", document_figure(round(file->read_bytes)));
    json_put_number(object, "size_bytes", file->size_bytes);
    document_put_boolean(object, "estimated", file->estimated);
    storage_put_names(object, "jobs", file->ids);
    storage_put_names(object, "users", file->users);
}

static void add_value(G_GNUC_UNUSED void *key, void *value, void *array)
{
    g_ptr_array_add(array, value);
}

static void put_mount(json_t *object, const StorageSurvey *survey, const SurveyedMount *mount, json_t *health)
{
    json_put_text(object, "cluster", mount->cluster);
    json_put_text(object, "path", mount->path);
    storage_put_names(object, "other_paths", mount->other_paths);
    json_put_text(object, "device", mount->shared > 0 ? mount->device : NULL);
    json_put_text(object, "storage", mount->storage);
    document_put_boolean(object, "shared", mount->shared);
    json_object_set(object, "health", health);
    json_object_set_new(object, "verdict",
                        mount->episode ? storage_describe_verdict(survey, mount) : json_null());
    json_put_number(object, "job_count", mount->total.jobs);
    json_put_number(object, "user_count", g_hash_table_size(mount->users));
    put_load(object, &mount->total);

    g_autoptr(GPtrArray) users = g_ptr_array_new();
    g_hash_table_foreach(mount->users, add_value, users);
    put_rankings(object, "jobs", mount->jobs, survey->limit, storage_describe_job);
    put_rankings(object, "users", users, survey->limit, describe_user);
    json_t *hot_files = json_put_array(object, "hot_files");
    for (guint i = 0; i < MIN(mount->hot_files->len, survey->limit); i++)
        put_hot_file(json_add_object(hot_files), mount->hot_files->pdata[i]);
}

/* A mount that few nodes have may be there for someone's job, as an automounted home is. */
static gboolean is_public(const StorageSurvey *survey, const SurveyedMount *mount)
{
    return 2 * mount->health->len > storage_survey_count_probers(survey, mount);
}

static int most_pressing_first(const void *first, const void *second)
{
    const SurveyedMount *a = *(void *const *)first, *b = *(void *const *)second;
    double x = load_measure(&a->total, MEASURE_BYTES), y = load_measure(&b->total, MEASURE_BYTES);
    if (!a->episode != !b->episode)
        return a->episode ? -1 : 1;
    if ((a->shared > 0) != (b->shared > 0))
        return a->shared > 0 ? -1 : 1;
    return x != y ? (x < y) - (x > y) : g_strcmp0(a->path, b->path);
}

static void put_mounts(json_t *rows, const StorageSurvey *survey)
{
    g_ptr_array_sort(survey->mounts, most_pressing_first);
    for (guint i = 0; i < survey->mounts->len; i++) {
        const SurveyedMount *mount = survey->mounts->pdata[i];
        if (!storage_survey_find(survey, mount->cluster, mount->path))
            continue;
        gboolean used = mount->total.jobs > 0 || mount->hot_files->len > 0;
        g_autoptr(json_t) health = storage_describe_health(mount->health, survey->span);
        gboolean visible = viewer_administers(survey->request->viewer, mount->cluster) ||
                           mount->jobs->len > 0 || is_public(survey, mount);
        if (used || (visible && !json_is_null(health)))
            put_mount(json_add_object(rows), survey, mount, health);
    }
}

static gboolean read_span(const Request *request, TimeSpan *span, GError **error)
{
    *span = (TimeSpan){UNKNOWN, UNKNOWN};
    if (!request_span(request, &span->since_us, &span->until_us, error))
        return FALSE;
    gint64 now_us = g_get_real_time();
    span->until_us = span->until_us == UNKNOWN ? now_us : CLAMP(span->until_us, 0, now_us);
    span->since_us = MAX(span->since_us == UNKNOWN ? span->until_us - USUAL_SPAN_US : span->since_us, 0);
    return span->since_us <= span->until_us ||
           fail(error, ERROR_USAGE, "--since %s is still to come (give an earlier time)",
                request_text(request, "since"));
}

static json_t *answer(const Request *request, GError **error)
{
    TimeSpan span;
    gint64 limit = USUAL_LIMIT;
    if (!read_span(request, &span, error) || !request_count(request, "limit", &limit, error))
        return NULL;
    g_autofree char *mount = request_dup_mount(request);
    g_autoptr(StorageSurvey) survey =
        storage_survey_new(request, span, mount, limit > 0 ? limit : G_MAXINT, error);
    if (!survey)
        return NULL;
    json_t *document = json_object();
    document_put_time(document, "since", span.since_us, CLOCK_SECONDS);
    document_put_time(document, "until", span.until_us, CLOCK_SECONDS);
    document_put_boolean(document, "all_jobs",
                         request->viewer->administrator || request->viewer->cluster_administrator);
    document_put_boolean(document, "hot_files_complete", !survey->files_thinned);
    put_mounts(json_put_array(document, "mounts"), survey);
    return document;
}

static const char *const parameters[] = {"since", "until", "cluster", "mount", "limit", NULL};

const Question question_storage = {"storage", parameters, answer};
