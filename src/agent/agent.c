#include "agent/agent.h"

#include "agent/recording.h"
#include "agent/scout.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "program/daemon.h"
#include "program/keeper.h"
#include "program/paths.h"
#include "program/rehearsal.h"
#include "program/vitals.h"
#include "store/location.h"

enum {
    SEARCH_INTERVAL_SECONDS = 5
};
static const gint64 closing_us = 20 * SECOND_US;

typedef struct {
    const AgentOptions *options;
    Reload settings;
    char *data_directory;
    char *journal_directory;
    Inspector inspector;
    Pipeline pipeline;
    Recording recording;
    Keeper *keeper;
    Vitals *vitals;
    guint search_timer;
    Scout *scout;         /* while one is out */
    gboolean is_outdated; /* the recording, by the configuration that is being loaded */
    GError *error;        /* what ends it */
} Agent;

static PipelineSettings pipeline_settings(const Agent *agent, const Config *config)
{
    return (PipelineSettings){config,
                              agent->data_directory,
                              agent->journal_directory,
                              PIPELINE_AGENT,
                              agent->options->node,
                              agent->options->server_url,
                              agent->options->token_file,
                              &agent->recording.only_node};
}

/* An agent that sends to a server need not be able to read the site's store. */
static gboolean find_destination(const PipelineSettings *settings, GError **error)
{
    if (pipeline_server_url(settings))
        return TRUE;
    if (settings->token_file)
        return fail(error, ERROR_USAGE, "--token-file needs a server (add --server URL, or url in [client])");
    return store_locate(settings->config, settings->data_directory, error);
}

/* `with_recording` is FALSE where that would stay as it is. */
static gboolean try_config(const Agent *agent, const Config *config, const char *parent,
                           gboolean with_recording, GError **error)
{
    PipelineSettings settings = pipeline_settings(agent, config);
    g_autoptr(RehearsalStage) scratch = rehearsal_stage_new(parent, error);
    return scratch && pipeline_try(&settings, scratch, error) &&
           (!with_recording || recording_try(config, settings.node, error));
}

/* Adding one runs the main context, where the timer must send no other scout meanwhile. */
static void take_found(void *data, const SchedulerType *const *found)
{
    Agent *agent = data;
    if (!agent->error && !recording_add(&agent->recording, found, &agent->error))
        daemon_give_up();
    agent->scout = NULL;
}

/* A node can get a scheduler, or a second one, after it has started the agent. */
static gboolean search_again(void *data)
{
    Agent *agent = data;
    const Recording *recording = &agent->recording;
    if (!agent->scout)
        agent->scout = scout_send(recording->config, recording->node,
                                  (const void *)recording->schedulers->data, take_found, agent);
    return G_SOURCE_CONTINUE;
}

static void describe(void *data, json_t *vitals)
{
    const Recording *recording = &((const Agent *)data)->recording;
    vitals_put_recording(vitals, (const void *)recording->schedulers->data, recording->recorder);
}

static void work(Agent *agent)
{
    PipelineSettings settings = pipeline_settings(agent, agent->settings.config);
    const char *server = pipeline_server_url(&settings);
    g_autofree char *status =
        server ? g_strconcat("sending records to ", server, NULL)
               : g_strconcat("keeping records in ", store_location(agent->data_directory), NULL);
    agent->search_timer = g_timeout_add_seconds(SEARCH_INTERVAL_SECONDS, search_again, agent);
    vitals_answer_for(agent->vitals, agent->pipeline.journal);
    reload_announce(&agent->settings, status);
}

static void pause_work(Agent *agent)
{
    g_clear_handle_id(&agent->search_timer, g_source_remove);
    g_clear_pointer(&agent->scout, scout_abandon);
    vitals_answer_for(agent->vitals, NULL);
}

static gboolean start(Agent *agent)
{
    if (!reload_init(&agent->settings, agent->options->config_path, store_keys, &agent->error) ||
        !directory_make_private(agent->data_directory, &agent->error))
        return FALSE;
    const Config *config = agent->settings.config;
    PipelineSettings settings = pipeline_settings(agent, config);
    if (!find_destination(&settings, &agent->error) ||
        !pipeline_open(&agent->pipeline, &settings, &agent->error))
        return FALSE;
    agent->recording.config = config;
    agent->recording.output = agent->pipeline.output;
    if (!recording_start(&agent->recording, &agent->error))
        return FALSE;
    agent->vitals = vitals_start(&settings, agent->options->config_path, &agent->settings, describe, agent);
    agent->keeper = keeper_start(config, agent->data_directory, NULL);
    work(agent);
    return TRUE;
}

static gboolean read_next(void *data, GError **error)
{
    Agent *agent = data;
    return reload_read(&agent->settings, error);
}

static gboolean try_next(void *data, GError **error)
{
    const Agent *agent = data;
    return try_config(agent, agent->settings.next, agent->data_directory, agent->is_outdated, error);
}

/* [store] is fixed, so only an agent that had a server can have a new store to locate. */
static gboolean reload_pipeline(void *data, GError **error)
{
    Agent *agent = data;
    PipelineSettings present = pipeline_settings(agent, agent->settings.config);
    PipelineSettings next = pipeline_settings(agent, agent->settings.next);
    keeper_stop(agent->keeper);
    gboolean reloaded = (!pipeline_server_url(&present) || store_is_remote(agent->data_directory) ||
                         find_destination(&next, error)) &&
                        pipeline_reload(&agent->pipeline, &present, &next, error, &agent->error);
    agent->keeper = keeper_start(reloaded ? next.config : present.config, agent->data_directory, NULL);
    return reloaded;
}

/* New settings must work for every scheduler. The earlier ones go on with those that they can. */
static gboolean renew_recording(Agent *agent, const Config *config, GError **error)
{
    recording_stop(&agent->recording);
    agent->recording.may_go_without = config == agent->settings.config;
    agent->recording.config = config;
    return recording_start(&agent->recording, error);
}

/* The recorder goes on meanwhile, unless its own keys have changed. Those come before the sinks, since going
 * back from new sinks would leave some records with them. */
static gboolean adopt_next(Agent *agent, GError **error)
{
    if ((!agent->is_outdated || renew_recording(agent, agent->settings.next, error)) &&
        daemon_await(reload_pipeline, agent, error))
        return TRUE;
    if (agent->is_outdated && !agent->error)
        renew_recording(agent, agent->settings.config, &agent->error);
    return FALSE;
}

static gboolean try_and_adopt(Agent *agent, GError **error)
{
    if (!daemon_await(read_next, agent, error))
        return FALSE;
    agent->is_outdated = recording_is_outdated(&agent->recording, agent->settings.next);
    if (!daemon_await(try_next, agent, error))
        return FALSE;
    if (agent->is_outdated && agent->recording.recorder)
        log_line("recording starts again for its new settings, so running jobs get the gap agent-down");
    return adopt_next(agent, error);
}

static void reload(Agent *agent)
{
    g_autoptr(GError) refusal = NULL;
    pause_work(agent);
    reload_begin(&agent->settings);
    try_and_adopt(agent, &refusal);
    reload_end(&agent->settings, refusal);
    if (!agent->error)
        work(agent);
}

static void stop(Agent *agent)
{
    pause_work(agent);
    g_clear_pointer(&agent->vitals, vitals_stop);
    g_clear_pointer(&agent->keeper, keeper_stop);
    recording_stop(&agent->recording);
    inspector_stop(&agent->inspector);
    pipeline_close(&agent->pipeline, closing_us, agent->error ? NULL : &agent->error);
}

static void agent_init(Agent *agent, const AgentOptions *options)
{
    char *directory = paths_data_directory(options->data_directory);
    *agent = (Agent){.options = options,
                     .data_directory = directory,
                     .journal_directory = g_build_filename(directory, "journal", NULL),
                     .recording = {NULL, directory, options->node, &agent->inspector}};
}

static gboolean agent_finish(Agent *agent, GError **error)
{
    reload_clear(&agent->settings);
    g_free(agent->journal_directory);
    g_free(agent->data_directory);
    if (agent->error)
        g_propagate_error(error, agent->error);
    return !agent->error;
}

gboolean agent_run(const AgentOptions *options, GError **error)
{
    Agent agent;
    agent_init(&agent, options);
    gboolean forked = inspector_start(&agent.inspector, &agent.error);
    daemon_catch_signals();
    if (forked && start(&agent)) {
        while (!agent.error && daemon_run_until_reload())
            reload(&agent);
    }
    stop(&agent);
    return agent_finish(&agent, error);
}

gboolean agent_check(const AgentOptions *options, GError **error)
{
    Agent agent;
    agent_init(&agent, options);
    if (reload_init(&agent.settings, options->config_path, store_keys, &agent.error)) {
        PipelineSettings settings = pipeline_settings(&agent, agent.settings.config);
        if (find_destination(&settings, &agent.error) &&
            try_config(&agent, settings.config, g_get_tmp_dir(), TRUE, &agent.error))
            daemon_print_sound(settings.config);
    }
    return agent_finish(&agent, error);
}
