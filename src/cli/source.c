#include "cli/source.h"

#include <sys/stat.h>
#include <unistd.h>

#include "api/api.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/run.h"
#include "program/paths.h"
#include "store/location.h"

static const char *inherited(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* The site's file is read by every user, whose own runs stay in a store of their own. */
gboolean call_locate_store(Call *call, const char *directory, GError **error)
{
    if (call->data || inherited("JOBTRAIL_DATA") || call->remote ||
        (geteuid() != 0 && !call_config_path(call)) || g_strcmp0(call_get(call, "cluster"), RUN_CLUSTER) == 0)
        return TRUE;
    return call_settings(call, error) && store_locate(call->settings, directory, error);
}

gboolean call_open_store(Call *call, GError **error)
{
    if (call->store)
        return TRUE;
    g_autofree char *directory = paths_data_directory(call->data);
    if (!call_locate_store(call, directory, error))
        return FALSE;
    gboolean remote = store_is_remote(directory);
    if (!remote && !call->data && !inherited("JOBTRAIL_DATA") && geteuid() != 0 &&
        access(directory, F_OK) != 0)
        return fail(
            error, ERROR_NOT_FOUND,
            "you have no store of your own in %s (make one with jobtrail run -- COMMAND; an agent keeps "
            "the cluster's jobs in " SYSTEM_DATA_DIRECTORY ", which sudo jobtrail reads; --data DIR "
            "names any other, and --server URL a server)",
            directory);
    call->store = store_open(directory, STORE_READ, error);

    struct stat status;
    gboolean owner = remote || (stat(directory, &status) == 0 && status.st_uid == geteuid());
    call->viewer = (Viewer){.uid = geteuid(), .administrator = owner || geteuid() == 0};
    return call->store != NULL;
}

static gboolean prepare_store(Call *call, const char *question, GHashTable *parameters, GError **error)
{
    return call_open_store(call, error) &&
           (!api_needs_rules(question, parameters) || call_rules(call, error));
}

static json_t *ask_store(Call *call, const char *question, GHashTable *parameters, GError **error)
{
    if (!prepare_store(call, question, parameters, error))
        return NULL;
    return api_answer(call->store, call->rules, &call->viewer, question, parameters, error);
}

/* The first row of "jobs", or NULL. */
static json_t *find_own_run(Call *call, const char *job)
{
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parameters, "cluster", RUN_CLUSTER);
    g_hash_table_insert(parameters, "limit", "1");
    if (!g_str_equal(job, "last"))
        g_hash_table_insert(parameters, "job", (void *)job);
    g_autoptr(json_t) jobs = ask_store(call, "jobs", parameters, NULL);
    return json_incref(json_array_get(jobs, 0));
}

/* `jobtrail run` keeps its jobs in the user's own store, which no server has. */
static gboolean means_own_run(Call *call, const char *job)
{
    g_autoptr(json_t) own = find_own_run(call, job);
    if (!own)
        return FALSE;
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parameters, "job", (void *)job);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) theirs = remote_ask(call->remote, "show", parameters, &error);
    if (error && error->code == ERROR_FAILED)
        log_line("this is from your own store: %s", error->message);
    if (error)
        return error->code != ERROR_USAGE;
    gboolean later = g_strcmp0(json_get_text(own, "submitted"), json_get_text(theirs, "submitted")) >= 0;
    const char *cluster = json_get_text(theirs, "cluster");
    if (later && cluster && !g_str_equal(job, "last") && !g_str_equal(cluster, RUN_CLUSTER))
        log_line("this is your own run %s (add --cluster %s for the job with that id)", job, cluster);
    return later;
}

gboolean source_choose(Call *call, GError **error)
{
    if (call->remote || call->local)
        return TRUE;
    const char *cluster = call_get(call, "cluster");
    call->local =
        !call->server && (call->data || inherited("JOBTRAIL_DATA") || g_strcmp0(cluster, RUN_CLUSTER) == 0);
    if (call->local)
        return TRUE;
    const Config *config = call_settings(call, error);
    if (!config)
        return FALSE;
    const char *urls = call->server ? call->server : inherited("JOBTRAIL_SERVER");
    urls = urls ? urls : config_text(config, "client", "url");
    if (urls && !(call->remote = remote_new(urls, config, error)))
        return FALSE;
    gboolean names_job = call->command->operand == OPERAND_JOB || call->command == &command_diff;
    call->local =
        !urls || (!call->server && !cluster && names_job && means_own_run(call, call_get(call, "job")));
    if (urls && call->local)
        call_set(call, "cluster", RUN_CLUSTER);
    return TRUE;
}

static json_t *ask_page(Call *call, const char *question, GHashTable *parameters, GError **error)
{
    if (!call->local)
        return remote_ask(call->remote, question, parameters, error);
    if (!prepare_store(call, question, parameters, error))
        return NULL;
    return api_answer_page(&(Request){call->store, &call->viewer, parameters, call->rules}, question, error);
}

gboolean source_visit_pages(Call *call, const char *question, GHashTable *parameters, PageVisitor *visit,
                            void *context, GError **error)
{
    if (!source_choose(call, error))
        return FALSE;
    g_autoptr(GHashTable) asked = api_copy_parameters(parameters);
    const char *limit = g_hash_table_lookup(parameters, "limit");
    gint64 left = 0;
    gboolean sound =
        !limit || (text_to_integer(limit, &left) && left >= 0); /* else the answer says why not */
    for (left = left > 0 ? left : G_MAXINT64; left > 0; left -= API_LARGEST_PAGE) {
        if (sound)
            g_hash_table_insert(asked, g_strdup("limit"),
                                g_strdup_printf("%d", (int)MIN(left, API_LARGEST_PAGE)));
        g_autoptr(json_t) page = ask_page(call, question, asked, error);
        if (!page || !visit(context, json_object_get(page, "items"), error))
            return FALSE;
        char *next = json_dup_text(page, "next");
        if (!next)
            break;
        g_hash_table_insert(asked, g_strdup("cursor"), next);
    }
    return TRUE;
}

static gboolean gather(void *all, json_t *items, G_GNUC_UNUSED GError **error)
{
    json_array_extend(all, items);
    return TRUE;
}

json_t *source_ask(Call *call, const char *question, GHashTable *parameters, GError **error)
{
    if (!source_choose(call, error))
        return NULL;
    if (call->local)
        return ask_store(call, question, parameters, error);
    if (!api_has_pages(question))
        return remote_ask(call->remote, question, parameters, error);
    g_autoptr(json_t) all = json_array();
    return source_visit_pages(call, question, parameters, gather, all, error) ? g_steal_pointer(&all) : NULL;
}
