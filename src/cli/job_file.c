/* It asks what the page would ask of a server. web/src/single/job-source.ts gives the answers out again. */
#include "cli/job_file.h"

#include "api/api.h"
#include "api/document.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/single_file.h"
#include "cli/source.h"

/* More than a screen needs, since zooming cannot fetch finer ones. */
#define SLICES "720"

enum {
    MOST_ENVIRONMENTS = 16
};

typedef struct {
    Call *call;
    GHashTable *selector; /* pins the job, which "last" or a requeue would not */
    json_t *answers;
    GError *error; /* after the first, nothing more is asked */
} Gatherer;

/* `pairs` has names and values in turn, up to a NULL name. A NULL value leaves its name out. The answer
 * belongs to the gatherer, and is NULL if the job has no such part. */
static json_t *gather(Gatherer *gatherer, const char *question, const char *const *pairs)
{
    if (gatherer->error)
        return NULL;
    json_t *entry = json_add_object(gatherer->answers);
    json_put_text(entry, "question", question);
    json_t *named = json_put_object(entry, "parameters");
    g_autoptr(GHashTable) parameters = api_copy_parameters(gatherer->selector);
    for (; pairs[0]; pairs += 2) {
        if (!pairs[1])
            continue;
        g_hash_table_insert(parameters, g_strdup(pairs[0]), g_strdup(pairs[1]));
        json_put_text(named, pairs[0], pairs[1]);
    }
    json_t *answer = source_ask(gatherer->call, question, parameters, &gatherer->error);
    json_object_set_new(entry, "answer", answer ? answer : json_null());
    if (g_error_matches(gatherer->error, ERROR_DOMAIN, ERROR_NOT_FOUND))
        g_clear_error(&gatherer->error);
    return answer;
}

#define GATHER(gatherer, question, ...) gather(gatherer, question, (const char *const[]){__VA_ARGS__, NULL})

/* A timeline in parts holds the whole as well. */
static void gather_timelines(Gatherer *gatherer)
{
    GATHER(gatherer, "timeline", "slices", SLICES, "by", "node");
    GATHER(gatherer, "timeline", "slices", SLICES, "by", "step", "step", "all");
    GATHER(gatherer, "timeline", "slices", SLICES, "by", "task", "task", "all");
    for (const char *const *source = sample_source_names; *source; source++) {
        json_t *by_node = GATHER(gatherer, "timeline", "slices", SLICES, "source", *source, "by", "node");
        if (json_array_size(json_object_get(by_node, "subjects")) > 0)
            GATHER(gatherer, "timeline", "slices", SLICES, "source", *source, "by", "subject");
    }
}

/* Returns how many of those from run time it leaves out. */
static gint64 gather_environments(Gatherer *gatherer)
{
    GATHER(gatherer, "env", NULL);
    json_t *kept = GATHER(gatherer, "env", "list", "true");
    gint64 left_out = 0;
    for (; json_array_size(kept) > MOST_ENVIRONMENTS; left_out++)
        json_array_remove(kept, json_array_size(kept) - 1);
    for (gsize i = 0; i < json_array_size(kept); i++) {
        g_autofree char *node = json_dup_text(json_array_get(kept, i), "node");
        g_autofree char *step = json_dup_text(json_array_get(kept, i), "step");
        g_autofree char *executable = json_dup_text(json_array_get(kept, i), "executable");
        GATHER(gatherer, "env", "node", node, "step", step, "executable", executable);
        GATHER(gatherer, "env", "node", node, "step", step, "executable", executable, "diff", "true");
    }
    return left_out;
}

static void gather_parts(Gatherer *gatherer)
{
    GATHER(gatherer, "why", NULL);
    GATHER(gatherer, "script", NULL);
    GATHER(gatherer, "procs", NULL);
    GATHER(gatherer, "files", "by", "file");
    GATHER(gatherer, "files", "by", "directory");
    GATHER(gatherer, "files", "failed", "true");
    gather_timelines(gatherer);
}

static GHashTable *selector_of(const json_t *job)
{
    GHashTable *selector = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    char *cluster = json_dup_text(job, "cluster");
    gint64 attempt = json_get_number(job, "attempt");
    g_hash_table_insert(selector, "job", json_dup_text(job, "id"));
    if (cluster)
        g_hash_table_insert(selector, "cluster", cluster);
    if (attempt != UNKNOWN)
        g_hash_table_insert(selector, "attempt", g_strdup_printf("%" G_GINT64_FORMAT, attempt));
    return selector;
}

gboolean job_file_write(Call *call, GError **error)
{
    g_autoptr(json_t) job =
        single_file_check(call, error) ? call_ask_about_job(call, "show", NULL, error) : NULL;
    if (!job)
        return FALSE;
    g_autoptr(json_t) document = json_pack("{sO}", "job", job);
    g_autoptr(GHashTable) selector = selector_of(job);
    Gatherer gatherer = {call, selector, json_put_array(document, "answers")};
    document_put_time(document, "written", g_get_real_time(), CLOCK_SECONDS);
    gather_parts(&gatherer);
    json_put_number(document, "environments_left_out", gather_environments(&gatherer));
    if (gatherer.error) {
        g_propagate_error(error, gatherer.error);
        return FALSE;
    }
    if (!single_file_write(call, "job", document, NULL, error))
        return FALSE;
    log_line("the page holds the job's script as submitted and its redacted environment; read it before you "
             "share it");
    return TRUE;
}
