#include "sink/prometheus/exporter.h"

#include <string.h>

#include "base/credentials.h"
#include "base/error.h"
#include "base/listener.h"
#include "base/log.h"
#include "base/mhd.h"
#include "sink/token_file.h"

enum {
    MOST_CONNECTIONS = 64,
    MOST_PAGES = 4, /* that are in memory, on their way out */
    SILENCE_SECONDS = 20,
};

struct Exporter {
    struct MHD_Daemon *daemon;
    Credentials *credentials;
    char *certificate, *key;
    PageMaker make_page;
    void *context;
    guint pages;
};

/* Digests are compared, so that the time taken tells nothing of the secret. */
static gboolean is_same_secret(const char *given, const char *wanted)
{
    g_autofree char *a = g_compute_checksum_for_string(G_CHECKSUM_SHA256, given, -1);
    g_autofree char *b = g_compute_checksum_for_string(G_CHECKSUM_SHA256, wanted, -1);
    return g_str_equal(a, b);
}

static gboolean admits(Exporter *exporter, struct MHD_Connection *connection)
{
    if (!credentials_header(exporter->credentials))
        return TRUE;
    const char *given = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    credentials_refresh(exporter->credentials);
    return given && is_same_secret(given, credentials_header(exporter->credentials));
}

/* The body must outlast the request. */
static Outcome answer(struct MHD_Connection *connection, unsigned status, const char *body)
{
    struct MHD_Response *response =
        mhd.create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    mhd.add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    Outcome outcome = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return outcome;
}

/* It is called for the headers, and again at the request's end. An answer before that closes the connection.
 */
static Outcome on_request(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                          G_GNUC_UNUSED const char *version, G_GNUC_UNUSED const char *piece, size_t *size,
                          void **state)
{
    Exporter *exporter = data;
    if (*state == exporter && *size > 0) {
        *size = 0;
        return MHD_YES;
    }
    if (*state == exporter && exporter->pages >= MOST_PAGES)
        return answer(connection, 503, "too many scrapes are under way (try again soon)\n");
    if (*state == exporter) {
        exporter->pages++;
        *state = g_string_free(exporter->make_page(exporter->context), FALSE);
        return answer(connection, 200, *state);
    }
    if (*state)
        return MHD_NO;
    if (!g_str_equal(path, "/metrics"))
        return answer(connection, 404, "there is no such page (ask for /metrics)\n");
    if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
        return answer(connection, 405, "this page can only be read (use GET)\n");
    if (!admits(exporter, connection))
        return answer(connection, 401, "this page needs the sink's token, or its user and password\n");
    *state = exporter;
    return MHD_YES;
}

static void on_completed(void *data, G_GNUC_UNUSED struct MHD_Connection *connection, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    Exporter *exporter = data;
    if (*state && *state != exporter) {
        exporter->pages--;
        g_clear_pointer(state, g_free);
    }
}

static gboolean read_identity(Exporter *exporter, const SinkSettings *settings, GError **error)
{
    const char *certificate = config_text(settings->config, settings->section, "certificate_file");
    const char *key = config_text(settings->config, settings->section, "key_file");
    if (!certificate && !key)
        return TRUE;
    if (!certificate || !key)
        return fail(error, ERROR_INVALID, "certificate_file and key_file go together (set both, or neither)");
    g_autofree char *certificate_path = config_resolve_path(settings->config, certificate);
    g_autofree char *key_path = config_resolve_path(settings->config, key);
    if (!g_file_get_contents(certificate_path, &exporter->certificate, NULL, error))
        return error_advise(error, "correct certificate_file");
    return (exporter->key = private_file_read(key_path, "key file", error)) != NULL;
}

static gboolean start(Exporter *exporter, const SinkSettings *settings, GError **error)
{
    g_autofree char *bound = NULL;
    const char *address = config_text(settings->config, settings->section, "listen");
    int listener = listener_open_tcp(address, FALSE, &bound, error);
    if (listener < 0)
        return FALSE;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_SECONDS},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, exporter},
        {exporter->key ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, exporter->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, exporter->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    guint flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (exporter->key ? MHD_USE_TLS : 0);
    exporter->daemon = mhd.start_daemon(flags, 0, NULL, NULL, on_request, exporter, MHD_OPTION_ARRAY, options,
                                        MHD_OPTION_END);
    if (!exporter->daemon)
        return fail(error, ERROR_FAILED, "cannot start to serve on %s%s", bound,
                    exporter->key
                        ? " (certificate_file and key_file must be a pair in PEM, with no passphrase)"
                        : "");
    log_line("[%s] shows every job at %s://%s/metrics to whoever %s", settings->section,
             exporter->key ? "https" : "http", bound,
             credentials_header(exporter->credentials) ? "has its secret" : "can reach it");
    return TRUE;
}

Exporter *exporter_new(const SinkSettings *settings, PageMaker make_page, void *context, GError **error)
{
    Exporter *exporter = g_new(Exporter, 1);
    *exporter = (Exporter){.make_page = make_page, .context = context};
    if ((exporter->credentials = credentials_new(settings->config, settings->section, "Bearer", error)) &&
        read_identity(exporter, settings, error) && mhd_load(error) && start(exporter, settings, error))
        return exporter;
    exporter_free(exporter);
    return NULL;
}

void exporter_free(Exporter *exporter)
{
    if (exporter->daemon)
        mhd.stop_daemon(exporter->daemon);
    g_clear_pointer(&exporter->credentials, credentials_free);
    g_free(exporter->certificate);
    g_free(exporter->key);
    g_free(exporter);
}
