#include "server/server.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/listener.h"
#include "program/daemon.h"
#include "program/keeper.h"
#include "program/paths.h"
#include "program/rehearsal.h"
#include "program/vitals.h"
#include "server/front.h"
#include "server/reception.h"
#include "store/location.h"

enum {
    SWEEPS_PER_SILENCE = 5,
    REPORTS_PER_SILENCE = 3, /* at least so many of a stay's must be missing */
};

static const gint64 closing_us = 20 * SECOND_US;

/* The listeners stay open through a reload, so that clients wait and are not refused. */
static const ConfigKey fixed_keys[] = {{"server", "listen"}, {"server", "socket"}, {"store", "*"}, {0}};

typedef struct {
    const ServerOptions *options;
    Reload settings;
    char *data_directory;
    char *journal_directory;
    int listener;
    char *address;
    int socket_listener;
    char *socket_path; /* once the socket is this server's */
    Pipeline pipeline;
    Roll *roll;
    Vitals *vitals;
    Front *front;

    Keeper *keeper; /* this and the timers only while it serves */
    guint token_timer, silence_timer;
    GError *error; /* what ends it */
} Running;

static PipelineSettings pipeline_settings(const Running *running, const Config *config)
{
    return (PipelineSettings){config, running->data_directory, running->journal_directory, PIPELINE_SERVER};
}

static gboolean try_config(const Running *running, Config *config, const char *parent, GError **error)
{
    PipelineSettings settings = pipeline_settings(running, config);
    g_autoptr(RehearsalStage) scratch = rehearsal_stage_new(parent, error);
    return scratch && front_try(running->options, config, scratch, error) &&
           pipeline_try(&settings, scratch, error);
}

static gboolean open_listener(Running *running)
{
    const Config *config = running->settings.config;
    running->listener = listener_open_tcp(front_listen_address(running->options, config),
                                          front_needs_loopback(config), &running->address, &running->error);
    return running->listener >= 0;
}

static gboolean open_socket(Running *running)
{
    g_autofree char *path = front_configured_path(running->settings.config, "socket");
    if (!path || (running->socket_listener = listener_open_unix(path, &running->error)) < 0)
        return !path;
    running->socket_path = g_steal_pointer(&path);
    return TRUE;
}

static Front *open_front(Running *running, Config *config, GError **error)
{
    return front_open(running->options, config, running->data_directory, running->address, error);
}

static void describe(void *data, json_t *vitals)
{
    const Running *running = data;
    ReceptionState state = reception_state(running->front->parts.reception);
    RollCount count = roll_count(running->roll);
    json_put_text(vitals, "address", running->address);
    json_put_number(vitals, "nodes", count.nodes);
    json_put_number(vitals, "silent_nodes", count.silent);
    json_put_number(vitals, "withheld_records", state.withheld);
    json_object_set_new(vitals, "refusing", json_boolean(state.refusing));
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

static void open_reception(Running *running)
{
    Server *server = &running->front->parts;
    gint64 report_us = MIN(config_number(server->config, "sample", "interval"), DAY_US);
    Filter *filter = running->pipeline.filter;
    server->pipeline = running->pipeline;
    server->roll = running->roll;
    server->vigil =
        vigil_new(server->data_directory, MAX(server->silent_after_us, REPORTS_PER_SILENCE * report_us),
                  journal_output(running->pipeline.journal));
    running->keeper =
        keeper_start(server->config, server->data_directory, filter_stay_count(filter) == 0 ? filter : NULL);
    server->reception = reception_new(server);
}

static gboolean serve(Running *running)
{
    Server *server = &running->front->parts;
    open_reception(running);
    if (!front_serve(running->front, running->listener, running->socket_listener, &running->error))
        return FALSE;
    running->token_timer = g_timeout_add_seconds(1, refresh_tokens, server->tokens);
    running->silence_timer = g_timeout_add(
        (guint)(server->silent_after_us / SWEEPS_PER_SILENCE / MILLISECOND_US), look_for_silence, server);
    vitals_answer_for(running->vitals, running->pipeline.journal);
    return TRUE;
}

/* Answers the requests that it holds. */
static void stop_serving(Running *running)
{
    Server *server = &running->front->parts;
    vitals_answer_for(running->vitals, NULL);
    g_clear_handle_id(&running->token_timer, g_source_remove);
    g_clear_handle_id(&running->silence_timer, g_source_remove);
    g_clear_pointer(&running->keeper, keeper_stop);
    if (server->httpd) /* its handlers use the pointer to the last */
        httpd_free(server->httpd);
    server->httpd = NULL;
    g_clear_pointer(&server->reception, reception_free);
    g_clear_pointer(&server->vigil, vigil_free);
}

static void announce(const Running *running)
{
    g_autofree char *status = g_strdup_printf(
        "keeping records in %s; listening on %s://%s", store_location(running->data_directory),
        running->front->certificate ? "https" : "http", running->address);
    reload_announce(&running->settings, status);
}

static gboolean load_config(Running *running)
{
    const ConfigKey *fixed = running->options->listen ? fixed_keys + 1 : fixed_keys;
    return reload_init(&running->settings, running->options->config_path, fixed, &running->error) &&
           store_locate(running->settings.config, running->data_directory, &running->error);
}

static gboolean start(Running *running)
{
    if (!load_config(running))
        return FALSE;
    PipelineSettings settings = pipeline_settings(running, running->settings.config);
    if (!open_listener(running) || !directory_make_private(running->data_directory, &running->error) ||
        !(running->front = open_front(running, running->settings.config, &running->error)) ||
        !pipeline_open(&running->pipeline, &settings, &running->error) || !open_socket(running))
        return FALSE;
    g_autofree char *roll = g_build_filename(running->data_directory, "nodes.json", NULL);
    running->roll = roll_open(roll);
    running->vitals =
        vitals_start(&settings, running->options->config_path, &running->settings, describe, running);
    if (!serve(running))
        return FALSE;
    announce(running);
    return TRUE;
}

static gboolean try_next(void *data, GError **error)
{
    Running *running = data;
    return reload_read(&running->settings, error) &&
           try_config(running, running->settings.next, running->data_directory, error);
}

/* The new front reads which sessions have ended only once the old one can end no more. */
static gboolean adopt_next(Running *running, GError **error)
{
    PipelineSettings present = pipeline_settings(running, running->settings.config);
    PipelineSettings next = pipeline_settings(running, running->settings.next);
    g_autoptr(Front) front = open_front(running, running->settings.next, error);
    if (!front || !pipeline_reload(&running->pipeline, &present, &next, error, &running->error))
        return FALSE;
    front_free(running->front);
    running->front = g_steal_pointer(&front);
    return TRUE;
}

static void reload(Running *running)
{
    g_autoptr(GError) refusal = NULL;
    reload_begin(&running->settings);
    if (try_next(running, &refusal)) {
        stop_serving(running);
        adopt_next(running, &refusal);
        if (!running->error)
            serve(running);
    }
    reload_end(&running->settings, refusal);
    if (!running->error)
        announce(running);
}

static void stop(Running *running)
{
    if (running->socket_path)
        unlink(running->socket_path);
    descriptor_clear(&running->listener);
    descriptor_clear(&running->socket_listener);
    if (running->front)
        stop_serving(running);
    g_clear_pointer(&running->vitals, vitals_stop);
    g_clear_pointer(&running->front, front_free);
    pipeline_close(&running->pipeline, closing_us, running->error ? NULL : &running->error);
    g_clear_pointer(&running->roll, roll_close);
}

static Running running_new(const ServerOptions *options)
{
    char *directory = paths_data_directory(options->data_directory);
    return (Running){.options = options,
                     .data_directory = directory,
                     .journal_directory = g_build_filename(directory, "journal", NULL),
                     .listener = -1,
                     .socket_listener = -1};
}

static gboolean running_finish(Running *running, GError **error)
{
    reload_clear(&running->settings);
    g_free(running->data_directory);
    g_free(running->journal_directory);
    g_free(running->address);
    g_free(running->socket_path);
    if (running->error)
        g_propagate_error(error, running->error);
    return !running->error;
}

gboolean server_run(const ServerOptions *options, GError **error)
{
    Running running = running_new(options);
    daemon_catch_signals();
    if (start(&running)) {
        while (!running.error && daemon_run_until_reload())
            reload(&running);
    }
    stop(&running);
    return running_finish(&running, error);
}

gboolean server_check(const ServerOptions *options, GError **error)
{
    Running running = running_new(options);
    if (load_config(&running) &&
        try_config(&running, running.settings.config, g_get_tmp_dir(), &running.error))
        daemon_print_sound(running.settings.config);
    return running_finish(&running, error);
}
