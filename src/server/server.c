#include "server/server.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/credentials.h"
#include "base/error.h"
#include "base/files.h"
#include "base/listener.h"
#include "base/log.h"
#include "base/units.h"
#include "program/daemon.h"
#include "program/keeper.h"
#include "program/paths.h"
#include "program/settings.h"
#include "program/vitals.h"
#include "server/entrance.h"
#include "server/queries.h"
#include "server/reception.h"
#include "server/secret.h"
#include "store/location.h"

enum {
    SWEEPS_PER_SILENCE = 5,
    REPORTS_PER_SILENCE = 3, /* at least so many of a stay's must be missing */
};

static const gint64 closing_us = 20 * SECOND_US;

typedef struct {
    const ServerOptions *options;
    Server parts;
    Keeper *keeper;
    Vitals *vitals;
    char *certificate;
    char *key;
    int listener;
    char *address;
    char *socket_path; /* once the socket is this server's */
    GError *error;
} Running;

static char *configured_path(const Config *config, const char *name)
{
    const char *path = config_text(config, "server", name);
    return path ? config_resolve_path(config, path) : NULL;
}

static gboolean read_identity(Running *running)
{
    g_autofree char *certificate = configured_path(running->parts.config, "certificate_file");
    g_autofree char *key = configured_path(running->parts.config, "key_file");
    if (!certificate != !key)
        return fail(&running->error, ERROR_INVALID,
                    "TLS needs both certificate_file and key_file in [server] (set the other too)");
    if (!certificate)
        return TRUE;
    g_autoptr(GBytes) pem = file_read(AT_FDCWD, certificate, MIB);
    if (!pem) {
        fail_errno(&running->error, "cannot read the certificate_file %s", certificate);
        return error_advise(&running->error, "correct its path or its permissions");
    }
    running->certificate = g_strdup(g_bytes_get_size(pem) > 0 ? g_bytes_get_data(pem, NULL) : "");
    return (running->key = private_file_read(key, "key_file", &running->error)) != NULL;
}

static gboolean open_listener(Running *running)
{
    const Config *config = running->parts.config;
    const char *address =
        running->options->listen ? running->options->listen : config_text(config, "server", "listen");
    gboolean loopback_only = !running->certificate && !config_number(config, "server", "allow_plain_http");
    running->listener = listener_open_tcp(address, loopback_only, &running->address, &running->error);
    return running->listener >= 0;
}

static gboolean open_tokens(Running *running)
{
    Server *server = &running->parts;
    g_autofree char *named = running->options->token_file ? g_strdup(running->options->token_file)
                                                          : configured_path(server->config, "token_file");
    g_autofree char *own = g_build_filename(server->data_directory, "token", NULL);
    return (named || secret_create_file(own, "a token for the agents", &running->error)) &&
           (server->tokens = tokens_open(named ? named : own, &running->error));
}

static void describe(void *data, json_t *vitals)
{
    const Running *running = data;
    ReceptionState state = reception_state(running->parts.reception);
    RollCount count = roll_count(running->parts.roll);
    json_put_text(vitals, "address", running->address);
    json_put_number(vitals, "nodes", count.nodes);
    json_put_number(vitals, "silent_nodes", count.silent);
    json_put_number(vitals, "withheld_records", state.withheld);
    json_object_set_new(vitals, "refusing", json_boolean(state.refusing));
}

static gboolean open_reception(Running *running)
{
    Server *server = &running->parts;
    g_autofree char *journal = g_build_filename(server->data_directory, "journal", NULL);
    g_autofree char *roll = g_build_filename(server->data_directory, "nodes.json", NULL);
    PipelineSettings settings = {server->config, server->data_directory, journal, PIPELINE_SERVER};
    if (!pipeline_open(&server->pipeline, &settings, &running->error))
        return FALSE;
    server->silent_after_us = MIN(config_number(server->config, "server", "silent_after"), DAY_US);
    gint64 report_us = MIN(config_number(server->config, "sample", "interval"), DAY_US);
    server->roll = roll_open(roll);
    server->vigil =
        vigil_new(server->data_directory, MAX(server->silent_after_us, REPORTS_PER_SILENCE * report_us),
                  journal_output(server->pipeline.journal));
    running->keeper = keeper_start(server->config, server->data_directory, server->pipeline.filter);
    server->reception = reception_new(server);
    running->vitals =
        vitals_start(&settings, running->options->config_path, server->pipeline.journal, describe, running);
    return TRUE;
}

static gboolean serve(Running *running)
{
    Server *server = &running->parts;
    TlsIdentity identity = {running->certificate, running->key};
    int listener = running->listener;
    running->listener = -1;
    g_autofree char *prefix = entrance_prefix_pattern(server);
    server->httpd = httpd_new(server->config, server_routes, prefix, server);
    if (!httpd_serve(server->httpd, listener, running->certificate ? &identity : NULL, &running->error))
        return FALSE;
    g_autofree char *path = configured_path(server->config, "socket");
    if (!path || (listener = listener_open_unix(path, &running->error)) < 0)
        return !path;
    running->socket_path = g_steal_pointer(&path);
    return httpd_serve(server->httpd, listener, NULL, &running->error);
}

static gboolean refresh_tokens(void *tokens)
{
    tokens_refresh(tokens);
    return G_SOURCE_CONTINUE;
}

static gboolean look_for_silence(void *data)
{
    const Server *server = data;
    roll_call(server->roll, server->silent_after_us);
    vigil_sweep(server->vigil);
    return G_SOURCE_CONTINUE;
}

static gboolean start(Running *running)
{
    Server *server = &running->parts;
    if (!(server->config = settings_load(running->options->config_path, &running->error)) ||
        !store_locate(server->config, server->data_directory, &running->error) || !read_identity(running) ||
        !open_listener(running) || !directory_make_private(server->data_directory, &running->error) ||
        !open_tokens(running) || !entrance_open(server, running->address, &running->error) ||
        !(server->queries = queries_new(server, &running->error)) || !open_reception(running) ||
        !serve(running))
        return FALSE;
    g_timeout_add_seconds(1, refresh_tokens, server->tokens);
    g_timeout_add((guint)(server->silent_after_us / SWEEPS_PER_SILENCE / MILLISECOND_US), look_for_silence,
                  server);
    g_autofree char *status =
        g_strdup_printf("keeping records in %s; listening on %s://%s", store_location(server->data_directory),
                        running->certificate ? "https" : "http", running->address);
    daemon_announce(status);
    return TRUE;
}

static void stop(Running *running)
{
    Server *server = &running->parts;
    g_clear_pointer(&running->vitals, vitals_stop);
    g_clear_pointer(&running->keeper, keeper_stop);
    descriptor_clear(&running->listener);
    if (running->socket_path)
        unlink(running->socket_path);
    if (server->httpd) /* its handlers use the pointer to the last */
        httpd_free(server->httpd);
    g_clear_pointer(&server->queries, queries_free);
    entrance_close(server);
    g_clear_pointer(&server->reception, reception_free);
    pipeline_close(&server->pipeline, closing_us, running->error ? NULL : &running->error);
    g_clear_pointer(&server->vigil, vigil_free);
    g_clear_pointer(&server->roll, roll_close);
    g_clear_pointer(&server->tokens, tokens_free);
    g_clear_pointer(&server->config, config_free);
    g_free(server->data_directory);
    g_free(running->certificate);
    g_free(running->key);
    g_free(running->address);
    g_free(running->socket_path);
}

gboolean server_run(const ServerOptions *options, GError **error)
{
    Running running = {
        options, {.data_directory = paths_data_directory(options->data_directory)}, .listener = -1};
    g_autoptr(GMainLoop) loop = daemon_loop_new();
    signal(SIGHUP, SIG_IGN); /* people send it after changing tokens, which needs no signal */
    if (start(&running))
        g_main_loop_run(loop);
    stop(&running);
    if (!running.error)
        return TRUE;
    g_propagate_error(error, running.error);
    return FALSE;
}
