#include "server/front.h"

#include <string.h>

#include "base/clock.h"
#include "base/credentials.h"
#include "base/error.h"
#include "base/files.h"
#include "base/saved_text.h"
#include "base/units.h"
#include "program/rehearsal.h"
#include "server/entrance.h"
#include "server/queries.h"
#include "server/secret.h"

char *front_configured_path(const Config *config, const char *name)
{
    const char *path = config_text(config, "server", name);
    return path ? config_resolve_path(config, path) : NULL;
}

const char *front_listen_address(const ServerOptions *options, const Config *config)
{
    return options->listen ? options->listen : config_text(config, "server", "listen");
}

gboolean front_needs_loopback(const Config *config)
{
    return !config_text(config, "server", "certificate_file") &&
           !config_number(config, "server", "allow_plain_http");
}

static gboolean read_identity(Front *front, GError **error)
{
    g_autofree char *certificate = front_configured_path(front->parts.config, "certificate_file");
    g_autofree char *key = front_configured_path(front->parts.config, "key_file");
    if (!certificate != !key)
        return fail(error, ERROR_INVALID,
                    "TLS needs both certificate_file and key_file in [server] (set the other too)");
    if (!certificate)
        return TRUE;
    g_autoptr(GBytes) pem = file_read(AT_FDCWD, certificate, MIB);
    if (!pem) {
        fail_errno(error, "cannot read the certificate_file %s", certificate);
        return error_advise(error, "correct its path or its permissions");
    }
    if (!(front->certificate = saved_text_decode(pem)))
        return fail(error, ERROR_INVALID, "the certificate_file %s is not text (save it in PEM)",
                    certificate);
    return (front->key = private_file_read(key, "key_file", error)) != NULL;
}

static gboolean open_tokens(Server *server, const ServerOptions *options, GError **error)
{
    g_autofree char *named = options->token_file ? g_strdup(options->token_file)
                                                 : front_configured_path(server->config, "token_file");
    g_autofree char *own = g_build_filename(server->data_directory, "token", NULL);
    return (named || secret_create_file(own, "a token for the agents", error)) &&
           (server->tokens = tokens_open(named ? named : own, error));
}

Front *front_open(const ServerOptions *options, Config *config, char *data_directory, const char *address,
                  GError **error)
{
    g_autoptr(Front) front = g_new(Front, 1);
    *front = (Front){{config, data_directory}};
    Server *server = &front->parts;
    server->silent_after_us = MIN(config_number(config, "server", "silent_after"), DAY_US);
    if (!read_identity(front, error) || !open_tokens(server, options, error) ||
        !entrance_open(server, address, error) || !(server->queries = queries_new(server, error)))
        return NULL;
    return g_steal_pointer(&front);
}

void front_free(Front *front)
{
    Server *server = &front->parts;
    g_clear_pointer(&server->httpd, httpd_free);
    g_clear_pointer(&server->queries, queries_free);
    entrance_close(server);
    g_clear_pointer(&server->tokens, tokens_free);
    g_free(front->certificate);
    g_free(front->key);
    g_free(front);
}

static gboolean serve_on_copy(Httpd *httpd, int listener, const TlsIdentity *identity, GError **error)
{
    int copy = fcntl(listener, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 ? httpd_serve(httpd, copy, identity, error) : fail_errno(error, "cannot start to serve");
}

static gboolean serve_routes(Front *front, const Route *routes, int listener, GError **error)
{
    Server *server = &front->parts;
    TlsIdentity identity = {front->certificate, front->key};
    g_autofree char *prefix = entrance_prefix_pattern(server);
    server->httpd = httpd_new(server->config, routes, prefix, server);
    return serve_on_copy(server->httpd, listener, front->certificate ? &identity : NULL, error);
}

gboolean front_serve(Front *front, int listener, int socket_listener, GError **error)
{
    return serve_routes(front, server_routes, listener, error) &&
           (socket_listener < 0 || serve_on_copy(front->parts.httpd, socket_listener, NULL, error));
}

/* Otherwise they would be made, and the log would say so. */
static gboolean plant_secret(const char *scratch, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    g_autofree char *secret = secret_new(error);
    return secret && file_replace(path, secret, strlen(secret), FILE_ATOMIC, error);
}

/* Only serving shows whether a certificate and a key are a pair. */
gboolean front_try(const ServerOptions *options, Config *config, char *scratch, GError **error)
{
    static const Route no_routes[] = {{0}};
    const char *address = front_listen_address(options, config);
    auto_descriptor listener = rehearsal_listen(address, front_needs_loopback(config), error);
    if (listener < 0 || !plant_secret(scratch, "token", error) ||
        !plant_secret(scratch, "session.key", error))
        return FALSE;
    g_autoptr(Front) front = front_open(options, config, scratch, address, error);
    return front && serve_routes(front, no_routes, listener, error);
}
