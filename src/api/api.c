#include "api/api.h"

#include "api/question.h"
#include "base/error.h"
#include "base/text.h"

/* Its last place is for question_add. */
static const Question *questions[] = {
    &question_env,
    &question_files,
    &question_jobs,
    &question_links,
    &question_metrics,
    &question_procs,
    &question_report,
    &question_script,
    &question_search,
    &question_show,
    &question_software,
    &question_storage,
    &question_timeline,
    &question_top,
    &question_why,
    &question_diff,
    &question_findings,
    &question_rollups,
    NULL,
};

void question_add(const Question *question)
{
    questions[G_N_ELEMENTS(questions) - 1] = question;
}

const Question *question_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(questions) + 1] = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(questions) && questions[i]; i++) {
        names[i] = questions[i]->name;
        if (g_str_equal(name, names[i]))
            return questions[i];
    }
    fail(error, ERROR_USAGE, "unknown question \"%s\" (did you mean %s?)", name, text_nearest(name, names));
    return NULL;
}

static gboolean check_parameters(const Question *question, GHashTable *parameters, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, parameters);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        if (!g_strv_contains(question->parameters, name))
            return fail(error, ERROR_USAGE, "%s has no parameter \"%s\" (did you mean %s?)", question->name,
                        (const char *)name, text_nearest(name, question->parameters));
    }
    return TRUE;
}

gboolean api_needs_rules(const char *question, GHashTable *parameters)
{
    const Question *found = question_find(question, NULL);
    if (!found || found->rules == RULES_NEVER)
        return FALSE;
    return found->rules == RULES_ALWAYS || g_hash_table_contains(parameters, "software") ||
           g_hash_table_contains(parameters, "module") || g_hash_table_contains(parameters, "where");
}

json_t *api_answer(Store *store, const Rules *rules, const Viewer *viewer, const char *question,
                   GHashTable *parameters, GError **error)
{
    const Question *found = question_find(question, error);
    if (!found || !check_parameters(found, parameters, error))
        return NULL;
    return found->answer(&(Request){store, viewer, parameters, rules}, error);
}

gboolean api_has_pages(const char *question)
{
    const Question *found = question_find(question, NULL);
    return found && g_strv_contains(found->parameters, "cursor");
}

static void copy_pair(void *name, void *value, void *copy)
{
    g_hash_table_insert(copy, g_strdup(name), g_strdup(value));
}

GHashTable *api_copy_parameters(GHashTable *parameters)
{
    GHashTable *copy = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_foreach(parameters, copy_pair, copy);
    return copy;
}

gboolean api_fail_too_large(GError **error)
{
    return fail(
        error, ERROR_INVALID,
        "the answer is too large for the server (ask for less, or raise max_answer_size in [server])");
}

json_t *api_answer_page(const Request *request, const char *question, GError **error)
{
    const Question *found = question_find(question, error);
    if (!found || !check_parameters(found, request->parameters, error))
        return NULL;
    if (!api_has_pages(question))
        return found->answer(request, error);

    g_auto(JobCursor) cursor = {0};
    const char *text = request_text(request, "cursor");
    if (text && !job_cursor_parse(text, &cursor)) {
        fail(error, ERROR_USAGE, "the cursor is malformed (give the last page's \"next\" as it came)");
        return NULL;
    }
    Request paged = *request;
    paged.cursor = &cursor;
    json_t *items = found->answer(&paged, error);
    g_autofree char *next = items && cursor.job ? job_cursor_format(&cursor) : NULL;
    return items ? json_pack("{soss?}", "items", items, "next", next) : NULL;
}
