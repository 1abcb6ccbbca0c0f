/* The jobs that pass a filter. */
#include "api/document.h"
#include "api/namers.h"
#include "api/question.h"
#include "api/report_kinds.h"
#include "base/error.h"
#include "base/text.h"
#include "insight/finding.h"

static gboolean add_state(const char *word, guint *states, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strdup(word), "-", '_'); /* findings have hyphens */
    for (guint state = 0; job_state_names[state]; state++) {
        if (g_ascii_strcasecmp(name, job_state_names[state]) == 0) {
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

/* A word is a code, or a kind and so all of its codes. */
static gboolean add_finding(const char *word, gint64 *codes, GError **error)
{
    gint64 named = 0;
    for (FindingCode code = 0; code < CODE_COUNT; code++) {
        if (g_ascii_strcasecmp(word, finding_code_names[code]) == 0 ||
            g_ascii_strcasecmp(word, finding_kind_names[finding_code_kind(code)]) == 0)
            named |= G_GINT64_CONSTANT(1) << code;
    }
    *codes |= named;
    g_autofree char *choices = named ? NULL : g_strjoinv(", ", (char **)finding_code_names);
    return named || fail(error, ERROR_USAGE, "unknown finding \"%s\" (choose from failure, waste, note, %s)",
                         word, choices);
}

static gboolean read_findings(const Request *request, gint64 *codes, GError **error)
{
    const char *text = request_text(request, "finding");
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    for (char **word = words; *word; word++) {
        if (!add_finding(g_strstrip(*word), codes, error))
            return FALSE;
    }
    return !text || *codes || add_finding(text, codes, error);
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
    return read_states(request, &filter->states, error) && read_findings(request, &filter->findings, error) &&
           check_no_range(request, "software", error) && check_no_range(request, "package", error) &&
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

static gboolean read_range(const Request *request, const char *name, CountRange *range, GError **error)
{
    const char *text = request_text(request, name);
    if (!text)
        return TRUE;
    g_auto(GStrv) ends = g_strsplit(g_str_equal(text, "unknown") ? "0" : text, "-", 2);
    gint64 most;
    if (!text_to_integer(ends[0], &range->least) || !text_to_integer(ends[1] ? ends[1] : ends[0], &most) ||
        most < range->least)
        return fail(error, ERROR_USAGE,
                    "--%s cannot be \"%s\" (write a number, a range such as 5-16, or unknown)", name, text);
    range->beyond = MIN(most, G_MAXINT64 - 1) + 1;
    return TRUE;
}

/* What leads from a report's row to its jobs. The filter points into `picker`. */
static gboolean read_row(const Request *request, JobFilter *filter, Picker **picker, GError **error)
{
    const char *where = request_text(request, "where");
    if (where && !(*picker = picker_new(report_kind_for(where), request->rules, where, error)))
        return FALSE;
    filter->used[TOPIC_COMPILERS] = where ? picker_labeller(*picker) : NULL; /* the place that is free */
    return read_range(request, "cpus", &filter->cpus, error) &&
           read_range(request, "nodes", &filter->nodes, error) &&
           request_time(request, "ended-before", &filter->ended_before_us, error);
}

/* The root cause, then the rest by kind. */
static json_t *list_codes(const Job *job)
{
    if (job->finding_codes == UNKNOWN)
        return json_null();
    json_t *codes = json_array();
    for (FindingKind kind = 0; finding_kind_names[kind]; kind++) {
        for (FindingCode code = 0; code < CODE_COUNT; code++) {
            if (job->finding_codes >> code & 1 && finding_code_kind(code) == kind)
                json_array_insert_new(codes, code == job->first_failure ? 0 : json_array_size(codes),
                                      json_string(finding_code_names[code]));
        }
    }
    return codes;
}

static gboolean add_job(void *rows, const Job *job, G_GNUC_UNUSED GError **error)
{
    json_t *row = document_job(job);
    json_object_set_new(row, "finding_codes", list_codes(job));
    json_array_append_new(rows, row);
    return TRUE;
}

static json_t *answer(const Request *request, GError **error)
{
    JobFilter filter = JOB_FILTER_INIT;
    g_autoptr(Picker) picker = NULL;
    if (!request_read_filter(request, &filter, error) || !read_row(request, &filter, &picker, error))
        return NULL;
    Namer namers[USE_FILTERS];
    request_read_uses(request, &filter, namers);
    g_autoptr(json_t) rows = json_array();
    if (!store_visit_page(request->store, request->viewer, &filter, request->cursor, JOB_PART_FINDINGS,
                          add_job, rows, error))
        return NULL;
    return g_steal_pointer(&rows);
}

static const char *const parameters[] = {
    "job",     "cluster", "user",         "account", "partition", "name",         "node",    "state",
    "since",   "until",   "all-attempts", "limit",   "software",  "module",       "library", "package",
    "finding", "cursor",  "where",        "cpus",    "nodes",     "ended-before", NULL};

const Question question_jobs = {"jobs", parameters, answer, RULES_TO_FILTER};
