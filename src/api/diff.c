/* What differs between a job and its base: another job, or the last one like it that succeeded. */
#include "api/diff.h"

#include "api/document.h"
#include "base/error.h"
#include "insight/diff/diff.h"
#include "insight/diff/similar.h"

#define LOOKBACK_US (366 * DAY_US)

enum {
    MOST_CANDIDATES = 50 /* with its name, and then with any */
};

typedef struct {
    const Job *job;
    JobStateRecord *found;
    char *likeness;
} Search;

static gboolean visit(void *context, const Job *candidate, GError **error)
{
    Search *search = context;
    search->likeness = similar_success(search->job, candidate);
    if (!search->likeness)
        return TRUE;
    search->found = record_ref(candidate->state);
    /* A visitor has no other way to stop. */
    return fail(error, ERROR_FAILED, "the search is over");
}

static gboolean search_among(const Request *request, Search *search, const char *name, GError **error)
{
    const JobStateRecord *state = search->job->state;
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = state->head.cluster;
    filter.uid = state->uid;
    filter.user = state->uid == UNKNOWN ? state->user : NULL;
    filter.name = name;
    filter.until_us = state->submitted_us > 0 ? state->submitted_us : MAX(state->started_us, 0);
    filter.since_us = filter.until_us - LOOKBACK_US;
    filter.states = 1 << JOB_COMPLETED;
    filter.all_attempts = TRUE;
    filter.limit = MOST_CANDIDATES;
    g_autoptr(GError) fault = NULL;
    if (store_visit_jobs(request->store, request->viewer, &filter, SIMILAR_PARTS, visit, search, &fault) ||
        search->found)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&fault));
    return FALSE;
}

/* Leaves `base` and `likeness` NULL if there is none. */
static gboolean find_base(const Request *request, const Job *job, Job **base, char **likeness, GError **error)
{
    const JobStateRecord *state = job->state;
    if (state->uid == UNKNOWN && !state->user)
        return TRUE;
    Search search = {job};
    if ((state->name && !search_among(request, &search, state->name, error)) ||
        (!search.found && !search_among(request, &search, NULL, error)))
        return FALSE;
    auto_record JobStateRecord *found = search.found;
    g_autofree char *how = search.likeness;
    if (!found)
        return TRUE;
    g_autoptr(GError) fault = NULL;
    JobSelector selector = {found->head.cluster, found->head.job, found->attempt};
    g_autoptr(Job) loaded = store_load_job(request->store, request->viewer, &selector, DIFF_PARTS, &fault);
    if (!loaded && fault->code != ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return FALSE;
    }
    /* Its id may have gone to a later job. */
    if (loaded && loaded->state->submitted_us == found->submitted_us) {
        *base = g_steal_pointer(&loaded);
        *likeness = g_steal_pointer(&how);
    }
    return TRUE;
}

json_t *request_compare_briefly(const Request *request, const Job *job, GError **error)
{
    g_autoptr(Job) base = NULL;
    g_autofree char *likeness = NULL;
    if (!find_base(request, job, &base, &likeness, error))
        return NULL;
    if (!base)
        return json_null();
    JobSelector selector = {job->state->head.cluster, job->state->head.job, job->state->attempt};
    g_autoptr(Job) rest =
        store_load_job(request->store, request->viewer, &selector, JOB_PART_ENVIRONMENTS, error);
    if (!rest)
        return NULL;
    Job whole = *job;
    whole.environments = rest->environments;
    g_autoptr(Diff) diff = diff_jobs(base, &whole);
    g_autofree char *summary = diff_summarize(diff);
    if (!summary)
        return json_null();
    json_t *comparison = json_object();
    json_object_set_new(comparison, "base", document_job(base));
    json_put_text(comparison, "likeness", likeness);
    json_put_text(comparison, "summary", summary);
    return comparison;
}

static json_t *describe_script(const LineDiff *lines)
{
    if (!lines)
        return json_null();
    json_t *object = json_object();
    json_put_bytes(object, "diff", lines->text);
    json_put_number(object, "added_lines", lines->added);
    json_put_number(object, "removed_lines", lines->removed);
    document_put_boolean(object, "cut", lines->cut);
    return object;
}

static void put_diff(json_t *document, const Diff *diff)
{
    json_object_set_new(document, "script", describe_script(diff ? diff->script : NULL));
    json_t *differences = json_put_array(document, "differences");
    for (guint i = 0; diff && i < diff->differences->len; i++) {
        const Difference *difference = diff->differences->pdata[i];
        json_t *object = json_add_object(differences);
        json_put_text(object, "section", section_names[difference->section]);
        json_put_text(object, "change", change_names[difference->change]);
        json_put_text(object, "name", difference->name);
        json_put_text(object, "before", difference->before);
        json_put_text(object, "after", difference->after);
        json_put_text(object, "detail", difference->detail);
    }
    json_t *doubts = json_put_array(document, "not_known");
    for (guint i = 0; diff && i < diff->doubts->len; i++) {
        const Doubt *doubt = diff->doubts->pdata[i];
        json_t *object = json_add_object(doubts);
        json_put_text(object, "section", section_names[doubt->section]);
        json_put_text(object, "detail", doubt->detail);
    }
}

/* With only an attempt or a cluster, the base has the job's own id. */
static Job *load_named_base(const Request *request, const Job *job, GError **error)
{
    const char *id = request_text(request, "base"), *cluster = request_text(request, "base-cluster");
    if (!cluster)
        cluster = id ? request_text(request, "cluster") : job->state->head.cluster;
    JobSelector selector = {cluster, id ? id : job->state->head.job, UNKNOWN};
    if (!request_count(request, "base-attempt", &selector.attempt, error))
        return NULL;
    return store_load_job(request->store, request->viewer, &selector, DIFF_PARTS, error);
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Job) job = request_load_job(request, DIFF_PARTS, error);
    if (!job)
        return NULL;
    g_autoptr(Job) base = NULL;
    g_autofree char *likeness = NULL;
    gboolean named = request_text(request, "base") || request_text(request, "base-cluster") ||
                     request_text(request, "base-attempt");
    if (named ? !(base = load_named_base(request, job, error))
              : !find_base(request, job, &base, &likeness, error))
        return NULL;
    g_autoptr(Diff) diff = base ? diff_jobs(base, job) : NULL;
    json_t *document = json_object();
    json_object_set_new(document, "base", base ? document_job(base) : json_null());
    json_object_set_new(document, "job", document_job(job));
    json_put_text(document, "likeness", likeness);
    put_diff(document, diff);
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, "base", "base-cluster", "base-attempt", NULL};

const Question question_diff = {"diff", parameters, answer};
