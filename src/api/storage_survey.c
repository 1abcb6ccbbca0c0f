#include "api/storage_survey.h"

#include "base/clock.h"
#include "store/storage.h"

/* How far before the span trouble is followed back, to find the load from before it. */
#define LOOKBACK_US (45 * MINUTE_US)

enum {
    SPANS_PER_ROW = 8 /* how many records of probes may be read for each row that an answer may have */
};

static void surveyed_mount_free(void *pointer)
{
    SurveyedMount *mount = pointer;
    g_clear_pointer(&mount->episode, episode_free);
    g_ptr_array_unref(mount->other_paths);
    g_ptr_array_unref(mount->health);
    g_array_unref(mount->demands);
    g_ptr_array_unref(mount->jobs);
    g_hash_table_unref(mount->users);
    g_ptr_array_unref(mount->hot_files);
    g_free(mount);
}

void storage_survey_free(StorageSurvey *survey)
{
    g_hash_table_unref(survey->by_path);
    g_ptr_array_unref(survey->mounts);
    g_hash_table_unref(survey->probers);
    g_string_chunk_free(survey->names);
    g_free(survey);
}

static char *keep_name(const StorageSurvey *survey, const char *name)
{
    return name ? g_string_chunk_insert_const(survey->names, name) : NULL;
}

static char *key_of(const char *cluster, const char *name)
{
    return g_strconcat(cluster ? cluster : "", "\n", name, NULL);
}

SurveyedMount *storage_survey_find(const StorageSurvey *survey, const char *cluster, const char *path)
{
    g_autofree char *key = key_of(cluster, path);
    return g_hash_table_lookup(survey->by_path, key);
}

char *storage_name_user(const JobStateRecord *state)
{
    return state->user || state->uid == UNKNOWN ? g_strdup(state->user)
                                                : g_strdup_printf("%" G_GINT64_FORMAT, state->uid);
}

JobFilter storage_survey_jobs(const StorageSurvey *survey, gint64 since_us)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = request_text(survey->request, "cluster");
    filter.states = ~(1U << JOB_PENDING) & ((2U << JOB_NODE_FAILURE) - 1);
    filter.since_us = since_us;
    filter.until_us = survey->span.until_us;
    filter.all_attempts = TRUE;
    return filter;
}

static SurveyedMount *add_mount(StorageSurvey *survey, const char *cluster, const char *path,
                                const char *device, const char *storage, gint64 shared)
{
    SurveyedMount *mount = g_new(SurveyedMount, 1);
    *mount = (SurveyedMount){
        keep_name(survey, cluster),
        keep_name(survey, path),
        keep_name(survey, device),
        keep_name(survey, storage),
        shared,
        .other_paths = g_ptr_array_new(),
        .health = health_new(),
        .demands = g_array_new(FALSE, FALSE, sizeof(JobDemand)),
        .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)load_free),
        .users = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)load_free),
        .hot_files = g_ptr_array_new_with_free_func((GDestroyNotify)hot_file_free),
    };
    load_init(&mount->total);
    g_ptr_array_add(survey->mounts, mount);
    g_hash_table_insert(survey->by_path, key_of(cluster, path), mount);
    return mount;
}

static void note_prober(StorageSurvey *survey, const Record *span)
{
    char *cluster = keep_name(survey, span->cluster);
    if (!g_hash_table_contains(survey->probers, cluster))
        g_hash_table_insert(survey->probers, cluster, g_hash_table_new(NULL, NULL));
    g_hash_table_add(g_hash_table_lookup(survey->probers, cluster), keep_name(survey, span->node));
}

guint storage_survey_count_probers(const StorageSurvey *survey, const SurveyedMount *mount)
{
    GHashTable *nodes = g_hash_table_lookup(survey->probers, mount->cluster);
    return nodes ? g_hash_table_size(nodes) : 0;
}

static void take_span(void *context, const MountHealthRecord *span)
{
    StorageSurvey *survey = context;
    const Viewer *viewer = survey->request->viewer;
    note_prober(survey, &span->head);
    /* An automounted file system is there because of someone's job. */
    if (span->automounted > 0 ? !viewer_administers(viewer, span->head.cluster)
                              : !viewer_is_on(viewer, span->head.cluster))
        return;
    SurveyedMount *mount = storage_survey_find(survey, span->head.cluster, span->path);
    if (!mount)
        mount = add_mount(survey, span->head.cluster, span->path, span->device, span->storage, TRUE);
    health_add(mount->health, span, survey->span.until_us);
}

/* A file system is probed at one of its paths alone. */
static SurveyedMount *find_probed(const StorageSurvey *survey, const MountRecord *used)
{
    for (guint i = 0; used->shared > 0 && used->device && i < survey->mounts->len; i++) {
        SurveyedMount *mount = survey->mounts->pdata[i];
        if (mount->health->len > 0 && g_strcmp0(mount->cluster, used->head.cluster) == 0 &&
            g_strcmp0(mount->device, used->device) == 0 && g_strcmp0(mount->storage, used->storage) == 0)
            return mount;
    }
    return NULL;
}

static gboolean add_used_mounts(StorageSurvey *survey, GError **error)
{
    JobFilter filter = storage_survey_jobs(survey, survey->horizon_us);
    g_autoptr(RecordBatch) mounts =
        store_list_mounts(survey->request->store, survey->request->viewer, &filter, error);
    for (guint i = 0; mounts && i < mounts->len; i++) {
        const MountRecord *used = mounts->pdata[i];
        if (storage_survey_find(survey, used->head.cluster, used->path))
            continue;
        SurveyedMount *probed = find_probed(survey, used);
        if (probed) {
            g_ptr_array_add(probed->other_paths, keep_name(survey, used->path));
            g_hash_table_insert(survey->by_path, key_of(used->head.cluster, used->path), probed);
        } else {
            add_mount(survey, used->head.cluster, used->path, used->device, used->storage, used->shared);
        }
    }
    return mounts != NULL;
}

static gboolean is_unwanted(G_GNUC_UNUSED void *key, void *pointer, void *path)
{
    const SurveyedMount *mount = pointer;
    return !g_str_equal(mount->path, path) &&
           !g_ptr_array_find_with_equal_func(mount->other_paths, path, g_str_equal, NULL);
}

/* A verdict rests on everyone's jobs, so only administrators get one. */
static void find_episodes(StorageSurvey *survey)
{
    for (guint i = 0; i < survey->mounts->len; i++) {
        SurveyedMount *mount = survey->mounts->pdata[i];
        if (viewer_administers(survey->request->viewer, mount->cluster) &&
            storage_survey_find(survey, mount->cluster, mount->path))
            mount->episode = episode_find(mount->health, survey->span.since_us, survey->span.until_us);
    }
}

StorageSurvey *storage_survey_new(const Request *request, TimeSpan span, const char *only_mount, gint64 limit,
                                  GError **error)
{
    g_autoptr(StorageSurvey) survey = g_new(StorageSurvey, 1);
    *survey = (StorageSurvey){
        request,
        span,
        span.since_us - LOOKBACK_US,
        limit,
        g_ptr_array_new_with_free_func(surveyed_mount_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_string_chunk_new(4096),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
    };
    HealthFilter filter = {request_text(request, "cluster"), survey->horizon_us - HEALTH_LASTS_US,
                           span.until_us, SPANS_PER_ROW * request->most_rows};
    if (!store_visit_mount_health(request->store, &filter, take_span, survey, error) ||
        !add_used_mounts(survey, error))
        return NULL;
    if (only_mount)
        g_hash_table_foreach_remove(survey->by_path, is_unwanted, (void *)only_mount);
    find_episodes(survey);
    if (!storage_survey_loads(survey, error) || !storage_survey_files(survey, error))
        return NULL;
    return g_steal_pointer(&survey);
}
