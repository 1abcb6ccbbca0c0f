/* A job's environment as submitted or at run time, their difference, or the list of those that were kept. */
#include <string.h>

#include "api/document.h"
#include "api/question.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return strcmp(a, b);
}

/* Maps names to values, which stay in `environment`. As with getenv, the first of a name holds. It
 * takes either the variables or the scheduler's attributes. */
static GTree *variables_new(GBytes *environment, gboolean attributes)
{
    GTree *variables = g_tree_new_full(compare_names, NULL, g_free, NULL);
    for (const char *item = NULL; (item = list_next(environment, item));) {
        if ((*item == ATTRIBUTE_MARK) != attributes)
            continue;
        gsize length = strcspn(item, "=");
        g_autofree char *raw = g_strndup(item + attributes, length - attributes);
        g_autofree char *name = g_utf8_validate(raw, -1, NULL) ? g_strdup(raw) : text_printable(raw);
        if (item[length] == '=' && !g_tree_lookup(variables, name))
            g_tree_insert(variables, g_steal_pointer(&name), (void *)(item + length + 1));
    }
    return variables;
}

/* NAME sorts before NAME_base64, so a real variable of that name replaces NAME's exact bytes. */
static gboolean put_variable(void *name, void *value, void *document)
{
    json_put_text(document, name, value);
    return FALSE;
}

static json_t *describe_whole(GBytes *environment, gboolean attributes)
{
    g_autoptr(GTree) variables = variables_new(environment, attributes);
    json_t *document = json_object();
    g_tree_foreach(variables, put_variable, document);
    return document;
}

typedef struct {
    GTree *submitted;
    GTree *running;
    json_t *changes;
} Comparison;

static gboolean add_name(void *name, G_GNUC_UNUSED void *value, void *names)
{
    g_tree_insert(names, name, NULL);
    return FALSE;
}

static gboolean compare_variable(void *name, G_GNUC_UNUSED void *unused, void *context)
{
    Comparison *comparison = context;
    const char *submitted = g_tree_lookup(comparison->submitted, name);
    const char *value = g_tree_lookup(comparison->running, name);
    if (g_strcmp0(submitted, value) != 0) {
        json_t *change = json_add_object(comparison->changes);
        json_put_text(change, "name", name);
        json_put_text(change, "submitted", submitted);
        json_put_text(change, "value", value);
    }
    return FALSE;
}

static json_t *describe_difference(GBytes *submitted_list, GBytes *running_list)
{
    g_autoptr(GTree) submitted = variables_new(submitted_list, FALSE);
    g_autoptr(GTree) running = variables_new(running_list, FALSE);
    g_autoptr(GTree) names = g_tree_new_with_data(compare_names, NULL);
    g_tree_foreach(submitted, add_name, names);
    g_tree_foreach(running, add_name, names);
    Comparison comparison = {submitted, running, json_array()};
    g_tree_foreach(names, compare_variable, &comparison);
    return comparison.changes;
}

static gboolean is_wanted(const Request *request, const EnvironmentRecord *record)
{
    const char *slash = record->executable ? strrchr(record->executable, '/') : NULL;
    return request_accepts(request, "node", record->head.node) &&
           request_accepts(request, "step", record->step) &&
           (request_accepts(request, "executable", record->executable) ||
            (slash && request_accepts(request, "executable", slash + 1)));
}

static json_t *describe_kept(const Request *request, const Job *job)
{
    json_t *document = json_array();
    for (guint i = 0; i < job->environments->len; i++) {
        const EnvironmentRecord *record = job->environments->pdata[i];
        if (!is_wanted(request, record))
            continue;
        json_t *entry = json_add_object(document);
        document_put_time(entry, "started", record->head.time_us, CLOCK_MILLISECONDS);
        json_put_text(entry, "node", record->head.node);
        json_put_text(entry, "step", record->step);
        document_put_boolean(entry, "starts_step", record->starts_step);
        json_put_number(entry, "process_number", record->process_number);
        json_put_text(entry, "executable", record->executable);
        json_put_number(entry, "variables", record->environment ? list_length(record->environment) : UNKNOWN);
    }
    return document;
}

static GBytes *find_submitted(const Request *request, const Job *job, GError **error)
{
    if (job->submission && job->submission->environment)
        return job->submission->environment;
    const char *name = request_text(request, "job");
    fail(error, ERROR_NOT_FOUND,
         "job %s has no submitted environment (jobtrail env %s --list shows those kept at run time)", name,
         name);
    return NULL;
}

/* A task's prolog runs before the process that starts its step. */
static GBytes *find_running(const Request *request, const Job *job, GError **error)
{
    GBytes *first = NULL;
    for (guint i = 0; i < job->environments->len; i++) {
        const EnvironmentRecord *record = job->environments->pdata[i];
        if (!record->environment || !is_wanted(request, record))
            continue;
        if (record->starts_step == TRUE || request_text(request, "executable"))
            return record->environment;
        first = first ? first : record->environment;
    }
    if (first)
        return first;
    const char *name = request_text(request, "job");
    fail(error, ERROR_NOT_FOUND,
         "job %s has no such run-time environment (jobtrail env %s --list shows those that were kept)", name,
         name);
    return NULL;
}

static gboolean names_run_time(const Request *request)
{
    return request_text(request, "node") || request_text(request, "step") ||
           request_text(request, "executable");
}

static json_t *describe_attributes(const Request *request, const Job *job, GError **error)
{
    GBytes *submitted = find_submitted(request, job, error);
    return submitted ? describe_whole(submitted, TRUE) : NULL;
}

static json_t *describe(const Request *request, const Job *job, gboolean diff, GError **error)
{
    GBytes *chosen = diff || names_run_time(request) ? find_running(request, job, error)
                                                     : find_submitted(request, job, error);
    if (!chosen)
        return NULL;
    if (!diff)
        return describe_whole(chosen, FALSE);
    GBytes *submitted = find_submitted(request, job, error);
    return submitted ? describe_difference(submitted, chosen) : NULL;
}

static json_t *answer(const Request *request, GError **error)
{
    gboolean list = FALSE;
    gboolean diff = FALSE;
    gboolean attributes = FALSE;
    if (!request_flag(request, "list", &list, error) || !request_flag(request, "diff", &diff, error) ||
        !request_flag(request, "attributes", &attributes, error))
        return NULL;
    if (list && diff) {
        fail(error, ERROR_USAGE, "--list and --diff do not go together (give one of them)");
        return NULL;
    }
    if (attributes && (list || diff || names_run_time(request))) {
        fail(error, ERROR_USAGE,
             "--attributes are those of the submission (give it without the options for run time)");
        return NULL;
    }
    g_autoptr(Job) job = request_load_job(request, JOB_PART_SUBMISSION | JOB_PART_ENVIRONMENTS, error);
    if (!job)
        return NULL;
    if (attributes)
        return describe_attributes(request, job, error);
    return list ? describe_kept(request, job) : describe(request, job, diff, error);
}

static const char *const parameters[] = {JOB_PARAMETERS, "node", "step",       "executable",
                                         "diff",         "list", "attributes", NULL};

const Question question_env = {"env", parameters, answer};
