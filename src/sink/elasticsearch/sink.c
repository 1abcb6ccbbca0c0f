/* Documents to Elasticsearch or OpenSearch, through the bulk API. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "sink/documents/document_sink.h"
#include "sink/elasticsearch/template.h"
#include "sink/notes.h"

#define LARGEST_REQUEST ((gsize)(4 * MIB))
#define LARGEST_ANSWER (32 * MIB)
#define LONGEST_REST_US (5 * MINUTE_US)
#define BULK_PATH "/_bulk?filter_path=items.*.status,items.*.error.type,items.*.error.reason"

static const ConfigKey keys[] = {
    DOCUMENT_KEYS,
    PERIOD_KEY,
    {"sink.*", "index", CONFIG_TEXT, "jobtrail"},
    {"sink.*", "install_template", CONFIG_BOOLEAN, "yes"},
    {0},
};

typedef struct {
    SearchServer server;
    char *period;
    gboolean installs_template;
    gboolean has_template;
    char *template_path;
    gsize request_bytes;  /* shrinks when the server wants less, and slowly grows again */
    gint64 rest_until_us; /* as Retry-After asked, by the monotonic clock */
} Search;

/* The documents of one request. */
typedef struct {
    Document **documents;
    guint count;
    GString *body;
} Bulk;

static void fill(const Search *search, Bulk *bulk, guint available)
{
    for (; bulk->count < available; bulk->count++) {
        const Document *document = bulk->documents[bulk->count];
        if (bulk->count > 0 && bulk->body->len + document->size > search->request_bytes)
            return;
        g_autofree char *date = document_period(document, search->period, FALSE, ".");
        g_string_append_printf(bulk->body, "{\"index\":{\"_index\":\"%s-%s%s%s\",\"_id\":\"%s\"}}\n",
                               search->server.prefix, stream_names[document->stream], date ? "-" : "",
                               date ? date : "", document->id);
        g_string_append_c(g_string_append(bulk->body, document->text), '\n');
    }
}

/* A closed index and a cluster with no room for more shards give 400 too, and those pass. */
static gboolean is_document_at_fault(gint64 status, const char *type, const char *reason)
{
    return status == 413 ||
           (status == 400 && !strstr(type, "index_") && !g_str_equal(type, "validation_exception") &&
            !g_str_has_prefix(reason, "Validation Failed") && !strstr(reason, "data stream"));
}

static const char *text_in(const json_t *object, const char *name)
{
    const char *text = json_get_text(object, name);
    return text ? text : "";
}

/* Sets `obstacle`, unless it is set, if the document has to be sent again. */
static void read_item(const Search *search, const json_t *item, Document *document, GError **obstacle)
{
    gint64 status = json_get_number(item, "status");
    if (status == 200 || status == 201) {
        document->fate = DOCUMENT_ACCEPTED;
        return;
    }
    const json_t *fault = json_object_get(item, "error");
    const char *type = text_in(fault, "type"), *reason = text_in(fault, "reason");
    g_autoptr(GString) said = g_string_new(NULL);
    g_string_printf(said, "%s: %s", type, reason);
    if (is_document_at_fault(status, type, reason)) {
        g_autofree char *quote = http_quote(search->server.client, said->str);
        document_refuse(document, "%s", quote);
    } else if (!*obstacle) {
        search_server_fail(&search->server, MAX(status, 0), said, obstacle);
    }
}

static gboolean read_items(const Search *search, const Bulk *bulk, const GString *answer, GError **obstacle,
                           GError **error)
{
    g_autoptr(json_t) document = json_loadb(answer->str, answer->len, JSON_ALLOW_NUL, NULL);
    const json_t *items = json_object_get(document, "items");
    if (json_array_size(items) != bulk->count)
        return fail(error, ERROR_FAILED, "%s did not answer as the bulk API does (check the url)",
                    http_origin(search->server.client));
    for (guint i = 0; i < bulk->count; i++)
        read_item(search, json_object_get(json_array_get(items, i), "index"), bulk->documents[i], obstacle);
    return TRUE;
}

/* A request that is too large is left to be made again, with a count of 0. */
static gboolean post(Search *search, Bulk *bulk, GError **obstacle, GError **error)
{
    g_autofree char *url = g_strconcat(search->server.base, BULK_PATH, NULL);
    HttpRequest request = {url, "application/x-ndjson", bulk->body, .largest_answer = LARGEST_ANSWER};
    long status = 0;
    g_autoptr(GString) answer = http_exchange(search->server.client, &request, &status, error);
    if (!answer) {
        search->has_template = FALSE; /* the server that comes back may be a new one */
        return FALSE;
    }
    if (status == 200) {
        search->request_bytes = MIN(search->request_bytes + search->request_bytes / 16 + 1, LARGEST_REQUEST);
        return read_items(search, bulk, answer, obstacle, error);
    }
    /* 429 is also the answer to a request that will never fit in the server's memory. */
    if ((status == 413 || status == 429) && bulk->count > 1)
        search->request_bytes = bulk->body->len / 2;
    if (status != 413) {
        search->rest_until_us =
            g_get_monotonic_time() + MIN(http_retry_after_us(search->server.client), LONGEST_REST_US);
        return search_server_fail(&search->server, status, answer, error);
    }
    if (bulk->count == 1)
        document_refuse(
            bulk->documents[0],
            "%zu bytes are too many for the server (raise http.max_content_length, or the proxy's limit)",
            bulk->body->len);
    else
        bulk->count = 0;
    return TRUE;
}

static gboolean prepare(Search *search, GError **error)
{
    if (g_get_monotonic_time() < search->rest_until_us)
        return fail(error, ERROR_FAILED, "%s has asked for a pause", http_origin(search->server.client));
    if (search->installs_template && !search->has_template)
        return search->has_template = template_install(&search->server, search->template_path, error);
    return TRUE;
}

static gboolean send_all(void *outlet, const GPtrArray *documents, GError **error)
{
    Search *search = outlet;
    g_autoptr(GError) obstacle = NULL;
    if (!prepare(search, error))
        return FALSE;
    for (guint sent = 0; sent < documents->len;) {
        g_autoptr(GString) body = g_string_new(NULL);
        Bulk bulk = {(Document **)documents->pdata + sent, 0, body};
        fill(search, &bulk, documents->len - sent);
        if (!post(search, &bulk, &obstacle, error))
            return FALSE;
        sent += bulk.count;
    }
    if (!obstacle)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&obstacle));
    return FALSE;
}

static void close_search(void *outlet)
{
    Search *search = outlet;
    g_clear_pointer(&search->server.client, http_client_free);
    g_free(search->server.base);
    g_free(search->server.prefix);
    g_free(search->period);
    g_free(search->template_path);
    g_free(search);
}

static gboolean open_server(SearchServer *server, const Config *config, const char *section, GError **error)
{
    const char *url = config_text(config, section, "url");
    server->prefix = g_strdup(config_text(config, section, "index"));
    if (!url)
        return fail(error, ERROR_INVALID,
                    "an elasticsearch sink needs a server (set url, such as https://HOST:9200)");
    if (!g_regex_match_simple("^[a-z0-9][a-z0-9._-]{0,199}$", server->prefix, G_REGEX_RAW, 0))
        return fail(
            error, ERROR_INVALID,
            "index cannot be \"%s\" (write lower-case letters and digits, with . _ or - between them)",
            server->prefix);
    if (!(server->client = http_client_new(config, section, error)))
        return FALSE;
    const char *host = strstr(url, "://") + strlen("://"), *path = host + strcspn(host, "/");
    server->base = g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
    return http_client_log_in(server->client, config, section, "ApiKey", error);
}

static void *open_search(const SinkSettings *settings, GError **error)
{
    Search *search = g_new(Search, 1);
    *search = (Search){
        .period = g_strdup(config_text(settings->config, settings->section, "period")),
        .installs_template = config_number(settings->config, settings->section, "install_template") != 0,
        .template_path = settings->resumes ? sink_note_path(settings, "template.json", NULL) : NULL,
        .request_bytes = LARGEST_REQUEST,
    };
    if (open_server(&search->server, settings->config, settings->section, error))
        return search;
    close_search(search);
    return NULL;
}

static void *open_sink(const SinkSettings *settings, GError **error)
{
    static const OutletType type = {open_search, send_all, close_search};
    return document_sink_open(settings, &type, error);
}

const SinkType elasticsearch_sink = {"elasticsearch",     open_sink,          document_sink_deliver,
                                     document_sink_close, document_sink_idle, keys};
