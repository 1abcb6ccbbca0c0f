#include "sink/documents/summary.h"

#include "api/devices.h"
#include "api/file_use.h"
#include "api/software.h"
#include "base/error.h"
#include "base/units.h"

/* Half of what a Kafka broker takes unless it is told otherwise. */
#define LARGEST_SUMMARY (512 * KIB)

static void add_gap(json_t *summary, const char *cause, const char *detail)
{
    json_array_append_new(json_object_get(summary, "gaps"), json_pack("{s:s, s:s, s:n, s:n}", "cause", cause,
                                                                      "detail", detail, "count", "node"));
}

static json_t *ask_show(Store *store, const Rules *rules, const JobStateRecord *state, GError **error)
{
    g_autofree char *attempt = g_strdup_printf("%" G_GINT64_FORMAT, state->attempt);
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parameters, "cluster", state->head.cluster);
    g_hash_table_insert(parameters, "job", state->head.job);
    g_hash_table_insert(parameters, "attempt", attempt);
    return api_answer(store, rules, &(Viewer){.administrator = TRUE}, "show", parameters, error);
}

static gboolean is_about(const json_t *shown, const Job *job)
{
    g_autoptr(json_t) own = document_job_state(job);
    return json_equal(json_object_get(shown, "id"), json_object_get(own, "id")) &&
           json_equal(json_object_get(shown, "submitted"), json_object_get(own, "submitted"));
}

static json_t *from_parts(const Rules *rules, const Job *job)
{
    json_t *summary = document_job(job);
    software_put(summary, rules, job);
    json_object_set_new(summary, "mounts", file_use_rows(job, LEVEL_MOUNT, NULL));
    devices_put_gpus(json_put_array(summary, "gpus"), job->gpus);
    json_put_array(summary, "gaps");
    add_gap(summary, "summary-partial", "hosts, energy, counts of processes and other gaps are left out");
    return summary;
}

static void withhold_quotes(const json_t *summary)
{
    static const char *const quoting[] = {"summary", "evidence", "advice", "subject"};
    const json_t *findings = json_object_get(summary, "findings");
    for (gsize i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (g_strcmp0(json_get_text(finding, "kind"), "failure") != 0)
            continue;
        for (gsize k = 0; k < G_N_ELEMENTS(quoting); k++) {
            g_autofree char *exact = g_strconcat(quoting[k], "_base64", NULL);
            json_object_set_new(finding, quoting[k], json_null());
            json_object_del(finding, exact);
        }
    }
}

static void shorten(json_t *summary)
{
    json_object_del(summary, "files");
    const json_t *executables = json_object_get(summary, "executables");
    for (gsize i = 0; i < json_array_size(executables); i++) {
        json_object_del(json_array_get(executables, i), "libraries");
        json_object_del(json_array_get(executables, i), "libraries_base64");
    }
    static const char *const lists[] = {"hosts", "executables", "gpus", "packages"};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (json_dumpb(summary, NULL, 0, JSON_COMPACT | API_DUMP_FLAGS) <= LARGEST_SUMMARY)
            return;
        g_autofree char *detail = g_strdup_printf("%s are left out, for the document's size", lists[i]);
        json_object_set_new(summary, lists[i], json_null());
        add_gap(summary, "summary-cut", detail);
    }
}

json_t *job_summary(Store *store, const Rules *rules, const Job *job, gboolean may_quote, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) shown = store ? ask_show(store, rules, job->state, &failure) : NULL;
    if (failure && failure->code != ERROR_NOT_FOUND && failure->code != ERROR_USAGE &&
        failure->code != ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    json_t *summary = shown && is_about(shown, job) ? g_steal_pointer(&shown) : from_parts(rules, job);
    if (!may_quote)
        withhold_quotes(summary);
    shorten(summary);
    return summary;
}
