#include "sink/elasticsearch/template.h"

#include "base/error.h"
#include "base/files.h"

/* Users choose the names of their variables, so `environment` is stored and not mapped. All other names are
 * ours. A time or a share is often whole, and the first that came would make its field an integer. */
static const char template_text[] =
    "{'index_patterns': ['PREFIX-submissions*', 'PREFIX-jobs*', 'PREFIX-records*'],\n"
    " 'priority': 200, 'version': 1,\n"
    " 'template': {'mappings': {\n"
    "  'date_detection': false,\n"
    "  'dynamic_templates': [\n"
    "   {'exact_bytes': {'match': '*_base64', 'mapping': {'type': 'keyword', 'index': false, 'doc_values': "
    "false}}},\n"
    "   {'times': {'match_pattern': 'regex', 'match': '^(timestamp|submitted|started|ended)$',\n"
    "              'mapping': {'type': 'date', 'ignore_malformed': true}}},\n"
    "   {'fractions': {'match_pattern': 'regex', 'match': "
    "'^(.*(seconds|_joules|_percent|_share)|mean_.*)$',\n"
    "                  'mapping': {'type': 'double'}}},\n"
    "   {'words': {'match_mapping_type': 'string', 'mapping': {'type': 'keyword', 'ignore_above': 4096}}}],\n"
    "  'properties': {\n"
    "   'timestamp': {'type': 'date'},\n"
    "   'script': {'type': 'text'},\n"
    "   'environment': {'type': 'object', 'enabled': false}}}}}\n";

static GString *template_for(const char *prefix)
{
    g_auto(GStrv) pieces = g_strsplit(template_text, "PREFIX", -1);
    g_autofree char *text = g_strjoinv(prefix, pieces);
    return g_string_new(g_strdelimit(text, "'", '"'));
}

static gboolean fail_forbidden(const SearchServer *server, const GString *template, const char *copy_path,
                               GError **error)
{
    fail(error, ERROR_FAILED, "%s does not let this user install the index template %s",
         http_origin(server->client), server->prefix);
    if (copy_path && file_replace(copy_path, template->str, template->len, FILE_ATOMIC, NULL))
        return error_advise(error,
                            "grant manage_index_templates; or have an administrator PUT %s to "
                            "/_index_template/%s, and set install_template = no",
                            copy_path, server->prefix);
    return error_advise(error, "grant manage_index_templates; or, if it is there, set install_template = no");
}

gboolean template_install(const SearchServer *server, const char *copy_path, GError **error)
{
    g_autofree char *url = g_strconcat(server->base, "/_index_template/", server->prefix, NULL);
    g_autoptr(GString) template = template_for(server->prefix);
    long status = 0;
    g_autoptr(GString) answer = http_exchange(server->client, &(HttpRequest){url}, &status, error);
    if (answer && (status == 404 || status == 403)) {
        g_string_free(answer, TRUE);
        answer =
            http_exchange(server->client, &(HttpRequest){url, "application/json", template, .method = "PUT"},
                          &status, error);
    }
    if (!answer || status == 200)
        return answer != NULL;
    if (status == 403)
        return fail_forbidden(server, template, copy_path, error);
    search_server_fail(server, status, answer, error);
    g_prefix_error(error, "cannot install the index template: ");
    return FALSE;
}
