#include "cli/call.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "api/api.h"
#include "base/error.h"
#include "base/files.h"
#include "cli/csv.h"
#include "cli/source.h"
#include "program/settings.h"
#include "program/sgas_question.h"

Call *call_new(void)
{
    question_add(&question_sgas);
    Call *call = g_new0(Call, 1);
    call->parameters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    call_redirect(call, STDOUT_FILENO);
    return call;
}

void call_free(Call *call)
{
    g_clear_pointer(&call->remote, remote_free);
    g_clear_pointer(&call->store, store_close);
    g_clear_pointer(&call->rules, rules_free);
    g_clear_pointer(&call->settings, config_free);
    page_free(call->page);
    g_strfreev(call->operands);
    g_hash_table_unref(call->parameters);
    g_free(call);
}

const char *call_get(const Call *call, const char *name)
{
    return g_hash_table_lookup(call->parameters, name);
}

void call_set(Call *call, const char *name, const char *value)
{
    if (value)
        g_hash_table_insert(call->parameters, g_strdup(name), g_strdup(value));
    else
        g_hash_table_remove(call->parameters, name);
}

const char *call_config_path(const Call *call)
{
    const char *inherited = g_getenv("JOBTRAIL_CONFIG");
    return call->config || !inherited || !*inherited ? call->config : inherited;
}

const Config *call_settings(Call *call, GError **error)
{
    if (!call->settings)
        call->settings = settings_load(call_config_path(call), error);
    return call->settings;
}

const Rules *call_rules(Call *call, GError **error)
{
    if (!call->rules && call_settings(call, error))
        call->rules = rules_load(call->settings, error);
    return call->rules;
}

json_t *call_ask(Call *call, const char *question, GError **error)
{
    return source_ask(call, question, call->parameters, error);
}

json_t *call_ask_about_job(Call *call, const char *question, const char *flag, GError **error)
{
    static const char *const names[] = {"job", "cluster", "attempt"};
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (call_get(call, names[i]))
            g_hash_table_insert(parameters, (void *)names[i], (void *)call_get(call, names[i]));
    }
    if (flag)
        g_hash_table_insert(parameters, (void *)flag, "true");
    return source_ask(call, question, parameters, error);
}

static int append_json(const char *data, size_t size, void *text)
{
    g_string_append_len(text, data, (gssize)size);
    return 0;
}

gboolean call_put_data(Call *call, const json_t *document, const char *columns)
{
    Page *page = call->page;
    if (call->format == OUTPUT_CSV)
        csv_render(page, document, columns);
    if (call->format == OUTPUT_JSON) {
        /* JSON leaves the 8-bit control characters and the direction marks as they are. */
        size_t escape = page->terminal.interactive ? JSON_ENSURE_ASCII : 0;
        json_dump_callback(document, append_json, page->text, API_DUMP_FLAGS | JSON_INDENT(2) | escape);
        g_string_append_c(page->text, '\n');
    }
    return call->format != OUTPUT_TEXT;
}

void call_redirect(Call *call, int descriptor)
{
    g_clear_pointer(&call->page, page_free);
    call->page = page_new(terminal_detect(descriptor));
    call->descriptor = descriptor;
}

gboolean call_flush(Call *call, GError **error)
{
    GString *text = call->page->text;
    signal(SIGPIPE, SIG_IGN);
    gboolean written = file_write_all(call->descriptor, text->str, text->len) || errno == EPIPE;
    if (!written) {
        fail_errno(error, "cannot write the output");
        error_advise(error, "send it somewhere else");
    }
    g_string_truncate(text, 0);
    return written;
}
