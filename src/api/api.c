#include "api/api.h"

#include "api/question.h"
#include "base/error.h"
#include "base/text.h"

static const Question *const questions[] = {
    &question_env,      &question_files,   &question_jobs,     &question_links,  &question_metrics,
    &question_procs,    &question_report,  &question_script,   &question_search, &question_show,
    &question_software, &question_storage, &question_timeline, &question_top,
};

static const Question *find_question(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(questions) + 1] = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(questions); i++) {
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
    const Question *found = find_question(question, NULL);
    if (!found || found->rules == RULES_NEVER)
        return FALSE;
    return found->rules == RULES_ALWAYS || g_hash_table_contains(parameters, "software") ||
           g_hash_table_contains(parameters, "module");
}

json_t *api_answer(Store *store, const Rules *rules, const Viewer *viewer, const char *question,
                   GHashTable *parameters, GError **error)
{
    const Question *found = find_question(question, error);
    if (!found || !check_parameters(found, parameters, error))
        return NULL;
    return found->answer(&(Request){store, viewer, parameters, rules}, error);
}
