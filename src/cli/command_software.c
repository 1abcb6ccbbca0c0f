#include "base/log.h"
#include "cli/call.h"
#include "cli/render.h"

#define COLUMNS                                                                                              \
    "path,software,version,user_compiled,runs,cpu_seconds,build_ids,modules,environments,scripts,"           \
    "containers,packages,libraries"

/* A cell cannot hold objects, so each package becomes a word. */
static void flatten_packages(Page *page, json_t *executable)
{
    const json_t *packages = json_object_get(executable, "packages");
    json_t *words = json_array();
    for (gsize i = 0; i < json_array_size(packages); i++) {
        const json_t *package = json_array_get(packages, i);
        const char *word =
            page_join(page, format_text(page, package, "language"), ":", format_text(page, package, "name"));
        word = page_join(page, word, "/", format_text(page, package, "version"));
        json_array_append_new(words, json_string(page_keep(page, g_utf8_make_valid(word ? word : "", -1))));
    }
    json_object_set_new(executable, "packages", words);
}

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(json_t) job = call_ask_about_job(call, "software", NULL, error);
    if (!job)
        return FALSE;
    json_t *executables = json_object_get(job, "executables");
    for (gsize i = 0; call->format == OUTPUT_CSV && i < json_array_size(executables); i++)
        flatten_packages(call->page, json_array_get(executables, i));
    if (call_put_data(call, call->format == OUTPUT_CSV ? executables : job, COLUMNS))
        return TRUE;
    if (json_array_size(executables) == 0)
        log_line("no program of job %s is recorded", call_get(call, "job"));
    else
        render_software(call->page, job);
    return TRUE;
}

const Command command_software = {
    "software", "list a job's software, modules, packages and libraries", OPERAND_JOB, "JOB", NULL, perform,
};
