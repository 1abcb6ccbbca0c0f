/* The jobs that pass a filter. */
#include "api/document.h"
#include "api/namers.h"
#include "api/question.h"
#include "base/error.h"

static gboolean add_state(const char *word, guint *states, GError **error)
{
    for (guint state = 0; job_state_names[state]; state++) {
        if (g_ascii_strcasecmp(word, job_state_names[state]) == 0) {
            *states |= 1U << state;
            return TRUE;
        }
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)job_state_names);
    return fail(error, ERROR_USAGE, "unknown state \"%s\" (choose from %s)", word, choices);
}

static gboolean read_states(const Request *request, guint *states, GError **error)
{
    const char *text = request_text(request, "state");
    if (!text)
        return TRUE;
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++) {
        if (!add_state(g_strstrip(*word), states, error))
            return FALSE;
    }
    return *states || add_state(text, states, error);
}

static gboolean check_no_range(const Request *request, const char *name, GError **error)
{
    const char *text = request_text(request, name);
    return !text || !g_regex_match_simple("[<>]|[~!]=", text, G_REGEX_RAW, 0) ||
           fail(error, ERROR_USAGE,
                "--%s takes no range such as \"%s\" (write NAME/VERSION, with * as in numpy/1.*)", name,
                text);
}

gboolean request_read_filter(const Request *request, JobFilter *filter, GError **error)
{
    filter->cluster = request_text(request, "cluster");
    filter->job = request_text(request, "job");
    filter->account = request_text(request, "account");
    filter->partition = request_text(request, "partition");
    filter->name = request_text(request, "name");
    filter->node = request_text(request, "node");
    request_user(request, &filter->user, &filter->uid);

    filter->limit = request->cursor ? API_USUAL_PAGE : filter->limit;
    if (!request_count(request, "limit", &filter->limit, error))
        return FALSE;
    if (filter->limit == 0)
        filter->limit = UNKNOWN;
    if (request->cursor && (filter->limit == UNKNOWN || filter->limit > API_LARGEST_PAGE))
        filter->limit = API_LARGEST_PAGE;
    return read_states(request, &filter->states, error) && check_no_range(request, "software", error) &&
           check_no_range(request, "package", error) &&
           request_span(request, &filter->since_us, &filter->until_us, error) &&
           request_flag(request, "all-attempts", &filter->all_attempts, error);
}

static const struct {
    const char *parameter;
    NamerKind namer;
} uses[USE_FILTERS] = {
    {"software", NAMER_MATCH_SOFTWARE},
    {"module", NAMER_MATCH_MODULE},
    {"library", NAMER_MATCH_LIBRARY},
    {"package", NAMER_MATCH_PACKAGE},
};

void request_read_uses(const Request *request, JobFilter *filter, Namer *namers)
{
    for (gsize i = 0; i < G_N_ELEMENTS(uses); i++) {
        const char *pattern = request_text(request, uses[i].parameter);
        if (!pattern)
            continue;
        namers[i] = namer_of(uses[i].namer, request->rules, pattern);
        filter->used[namers[i].labeller.topic] = &namers[i].labeller;
    }
}

static gboolean add_job(void *rows, const Job *job, G_GNUC_UNUSED GError **error)
{
    json_array_append_new(rows, document_job(job));
    return TRUE;
}

static json_t *answer(const Request *request, GError **error)
{
    JobFilter filter = JOB_FILTER_INIT;
    if (!request_read_filter(request, &filter, error))
        return NULL;
    Namer namers[USE_FILTERS];
    request_read_uses(request, &filter, namers);
    g_autoptr(json_t) rows = json_array();
    if (!store_visit_page(request->store, request->viewer, &filter, request->cursor, 0, add_job, rows, error))
        return NULL;
    return g_steal_pointer(&rows);
}

static const char *const parameters[] = {"job",      "cluster", "user",    "account", "partition",    "name",
                                         "node",     "state",   "since",   "until",   "all-attempts", "limit",
                                         "software", "module",  "library", "package", "cursor",       NULL};

const Question question_jobs = {"jobs", parameters, answer, RULES_TO_FILTER};
