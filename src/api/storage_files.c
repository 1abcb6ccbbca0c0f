/* The files behind the load: each job's busiest, and those that many read at once. */
#include <math.h>

#include "api/rates.h"
#include "api/storage_survey.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/storage.h"

/* Reads this close together count as at once. */
#define NEAR_US (30 * SECOND_US)

enum {
    HOT_JOBS = 3,
    HOT_NODES = 16, /* of one job */
    HOT_BYTES = 4 * MIB,
    HOT_CALLS = 1000,
    MOST_NAMED = 20,
    MOST_FOLLOWED = 100000,
};

typedef struct {
    StorageSurvey *survey;
    GHashTable *loads; /* by job_key */
    GHashTable *files; /* the set of HotFile */
    guint job;         /* counts them */
} Gathering;

void hot_file_free(HotFile *file)
{
    g_free(file->path);
    g_array_unref(file->readers);
    g_ptr_array_unref(file->ids);
    g_ptr_array_unref(file->users);
    g_free(file);
}

static guint hot_file_hash(const void *pointer)
{
    const HotFile *file = pointer;
    return g_str_hash(file->path) ^ g_direct_hash(file->node);
}

static gboolean hot_file_equal(const void *first, const void *second)
{
    const HotFile *a = first, *b = second;
    return a->mount == b->mount && a->node == b->node && g_str_equal(a->path, b->path);
}

static char *job_key(const SurveyedMount *mount, const JobStateRecord *state)
{
    return g_strdup_printf("%p %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", (const void *)mount,
                           state->submitted_us, state->attempt, state->head.job);
}

static void offer_path(Load *load, Strain strain, const char *path, double weight)
{
    if (weight <= load->path_weights[strain])
        return;
    g_free(load->paths[strain]);
    load->paths[strain] = g_strdup(path);
    load->path_weights[strain] = weight;
}

/* A directory counts its files' calls too, and is named unless one file had most of them. */
static void offer_paths(Load *load, const FileRecord *file, double share)
{
    gboolean plain = file->is_directory <= 0;
    if (plain)
        offer_path(load, STRAIN_BYTES, file->path,
                   share * (double)known_sum(file->use.read_bytes, file->use.write_bytes));
    offer_path(load, STRAIN_METADATA, file->path, share * (double)file->use.metadata_calls * (plain ? 2 : 1));
}

static void add_name(const StorageSurvey *survey, GPtrArray *names, const char *name)
{
    if (!name || names->len >= MOST_NAMED)
        return;
    char *kept = g_string_chunk_insert_const(survey->names, name);
    if (!g_ptr_array_find(names, kept, NULL))
        g_ptr_array_add(names, kept);
}

static HotFile *follow(Gathering *gathering, SurveyedMount *mount, const FileRecord *record)
{
    char *node =
        mount->shared > 0 ? NULL : g_string_chunk_insert_const(gathering->survey->names, record->head.node);
    HotFile *file = g_hash_table_lookup(gathering->files, &(HotFile){mount, node, record->path});
    if (!file) {
        file = g_new(HotFile, 1);
        *file = (HotFile){mount,
                          node,
                          g_strdup(record->path),
                          UNKNOWN,
                          .readers = g_array_new(FALSE, FALSE, sizeof(TimeSpan)),
                          .ids = g_ptr_array_new(),
                          .users = g_ptr_array_new()};
        g_hash_table_add(gathering->files, file);
    }
    return file;
}

static void add_reader(Gathering *gathering, HotFile *file, const JobStateRecord *state, TimeSpan span)
{
    if (file->last_job != gathering->job) {
        g_autofree char *user = storage_name_user(state);
        add_name(gathering->survey, file->ids, state->alias ? state->alias : state->head.job);
        add_name(gathering->survey, file->users, user);
        g_array_append_val(file->readers, span);
        file->last_job = gathering->job;
        file->nodes = 0;
    }
    TimeSpan *reader = &g_array_index(file->readers, TimeSpan, file->readers->len - 1);
    *reader = (TimeSpan){MIN(reader->since_us, span.since_us), MAX(reader->until_us, span.until_us)};
    file->nodes++;
    file->most_nodes = MAX(file->most_nodes, file->nodes);
}

/* A file has only totals, so those of a span are its share of the time in which the file was used. */
static void add_file(Gathering *gathering, const JobStateRecord *state, const FileRecord *record)
{
    const StorageSurvey *survey = gathering->survey;
    SurveyedMount *mount = storage_survey_find(survey, state->head.cluster, record->mount);
    if (!mount || !record->path)
        return;
    TimeSpan used = {record->first_used_us == UNKNOWN ? record->last_used_us : record->first_used_us,
                     record->last_used_us};
    double share = rates_overlap(used.since_us, used.until_us, survey->span.since_us, survey->span.until_us);
    g_autofree char *key = job_key(mount, state);
    Load *load = g_hash_table_lookup(gathering->loads, key);
    if (load)
        offer_paths(load, record, share);
    if (record->is_directory > 0 || record->use.read_bytes <= 0)
        return;
    HotFile *file = follow(gathering, mount, record);
    file->size_bytes = known_max(file->size_bytes, record->size_bytes);
    file->read_bytes += share * (double)record->use.read_bytes;
    file->calls += share * (double)MAX(known_sum(record->use.reads, record->use.opens), 0);
    file->estimated |= record->estimated > 0 || share < 1;
    add_reader(gathering, file, state,
               (TimeSpan){MAX(used.since_us, survey->span.since_us),
                          MIN(used.until_us, survey->span.until_us) + NEAR_US});
}

static int most_read_first(const void *first, const void *second)
{
    const HotFile *a = *(void *const *)first, *b = *(void *const *)second;
    if (a->read_bytes != b->read_bytes)
        return a->read_bytes < b->read_bytes ? 1 : -1;
    return g_str_equal(a->path, b->path) ? g_strcmp0(a->node, b->node) : g_strcmp0(a->path, b->path);
}

static int likeliest_first(const void *first, const void *second)
{
    const HotFile *a = *(void *const *)first, *b = *(void *const *)second;
    int order = (b->readers->len > 1) - (a->readers->len > 1);
    return order ? order : most_read_first(first, second);
}

static void thin_files(Gathering *gathering)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, gathering->files);
    for (void *file; g_hash_table_iter_next(&all, &file, NULL);)
        g_ptr_array_add(files, file);
    g_ptr_array_sort(files, likeliest_first);
    for (guint i = MOST_FOLLOWED / 2; i < files->len; i++)
        g_hash_table_remove(gathering->files, files->pdata[i]);
    gathering->survey->files_thinned = TRUE;
}

static gboolean take_job(void *context, const Job *job, G_GNUC_UNUSED GError **error)
{
    Gathering *gathering = context;
    gathering->job++;
    for (guint i = 0; i < job->files->len; i++)
        add_file(gathering, job->state, job->files->pdata[i]);
    if (g_hash_table_size(gathering->files) > MOST_FOLLOWED)
        thin_files(gathering);
    return TRUE;
}

static gboolean hand_over_if_hot(void *key, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    HotFile *file = key;
    if (file->read_bytes < HOT_BYTES && file->calls < HOT_CALLS)
        return FALSE;
    file->at_once = overlap_peak(file->readers, NULL);
    if (file->at_once < HOT_JOBS && file->most_nodes < HOT_NODES)
        return FALSE;
    g_ptr_array_add(file->mount->hot_files, file);
    return TRUE;
}

gboolean storage_survey_files(StorageSurvey *survey, GError **error)
{
    g_autoptr(GHashTable) loads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(hot_file_hash, hot_file_equal, (GDestroyNotify)hot_file_free, NULL);
    for (guint i = 0; i < survey->mounts->len; i++) {
        const SurveyedMount *mount = survey->mounts->pdata[i];
        for (guint j = 0; j < mount->jobs->len; j++) {
            Load *load = mount->jobs->pdata[j];
            g_hash_table_insert(loads, job_key(mount, load->job.state), load);
        }
    }
    JobFilter filter = storage_survey_jobs(survey, survey->span.since_us);
    if (!store_visit_used_files(survey->request->store, survey->request->viewer, &filter, take_job,
                                &(Gathering){survey, loads, files}, error))
        return FALSE;
    g_hash_table_foreach_steal(files, hand_over_if_hot, NULL);
    for (guint i = 0; i < survey->mounts->len; i++)
        g_ptr_array_sort(((SurveyedMount *)survey->mounts->pdata[i])->hot_files, most_read_first);
    return TRUE;
}
