#include "agent/agent.h"

#include <malloc.h>

#include "agent/herald.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "program/daemon.h"
#include "program/keeper.h"
#include "program/paths.h"
#include "program/pipeline.h"
#include "program/settings.h"
#include "program/vitals.h"
#include "recorder/recorder.h"
#include "store/location.h"

enum {
    SEARCH_INTERVAL_SECONDS = 5
};
static const gint64 closing_us = 20 * SECOND_US;

typedef struct {
    const AgentOptions *options;
    Config *config;
    char *data_directory;
    Inspector inspector;
    Pipeline pipeline;
    Keeper *keeper;
    Vitals *vitals;
    gint only_node;     /* as in SinkSettings */
    GArray *schedulers; /* Scheduler */
    gboolean is_controller;
    gboolean is_ready;
    LogFault search_fault;
    Herald *herald;
    Recorder *recorder;
    GMainLoop *loop;
    GError *error;
} Agent;

static char *make_state_directory(Agent *agent, const char *name)
{
    g_autofree char *path = g_build_filename(agent->data_directory, "state", name, NULL);
    return directory_make_private(path, &agent->error) ? g_steal_pointer(&path) : NULL;
}

static void close_recorder(Agent *agent)
{
    if (agent->recorder)
        herald_retire(agent->herald, g_steal_pointer(&agent->recorder));
}

/* Before the scheduler starts, so that no record of a controller's passes for a node's. */
static void note_role(Agent *agent, const Scheduler *scheduler)
{
    g_auto(HostRole) role = scheduler_describe(scheduler);
    agent->is_controller |= role.is_controller;
    g_atomic_int_set(&agent->only_node, !agent->is_controller && (agent->only_node || role.node_daemon));
}

static gboolean open_scheduler(Agent *agent, const SchedulerType *type)
{
    g_autofree char *directory = make_state_directory(agent, type->name);
    if (!directory)
        return FALSE;
    SchedulerSettings settings = {agent->config, agent->options->node, directory, agent->pipeline.output};
    Scheduler scheduler = {type, type->open(&settings, &agent->error)};
    if (!scheduler.self)
        return !agent->error;
    note_role(agent, &scheduler);
    if (!type->start(scheduler.self, &agent->error)) {
        type->close(scheduler.self);
        return FALSE;
    }
    /* A recorder's schedulers are fixed. The next one goes on from its checkpoints. */
    close_recorder(agent);
    herald_add(agent->herald, scheduler);
    g_array_append_val(agent->schedulers, scheduler);
    return TRUE;
}

static gboolean open_recorder(Agent *agent)
{
    g_autofree char *directory = make_state_directory(agent, "jobs");
    RecorderSettings settings = {agent->config, herald_output(agent->herald),          agent->options->node,
                                 directory,     (const void *)agent->schedulers->data, &agent->inspector};
    if (!directory || !(agent->recorder = recorder_new(&settings, &agent->error)))
        return FALSE;
    const Capture *capture = &recorder_roster(agent->recorder)->host.capture;
    log_line("capturing processes with %s%s%s", capture->type->name, capture->passed_over ? ", because " : "",
             capture->passed_over ? capture->passed_over : "");
    /* Loading BPF reads megabytes of the kernel's types. */
    malloc_trim(0);
    return TRUE;
}

static gboolean is_open(const Agent *agent, const SchedulerType *type)
{
    for (guint i = 0; i < agent->schedulers->len; i++) {
        if (g_array_index(agent->schedulers, Scheduler, i).type == type)
            return TRUE;
    }
    return FALSE;
}

/* A scheduler that turns up broken is no reason to stop recording another's jobs. */
static gboolean pass_over_failure(Agent *agent, const SchedulerType *type)
{
    if (!agent->is_ready || agent->schedulers->len == 0)
        return FALSE;
    log_fault(&agent->search_fault, "%s; going on without %s", agent->error->message, type->name);
    g_clear_error(&agent->error);
    return TRUE;
}

/* Succeeds without a recorder while there is no scheduler. */
static gboolean begin_recording(Agent *agent)
{
    for (const SchedulerType *const *type = scheduler_types; *type; type++) {
        if (!is_open(agent, *type) && !open_scheduler(agent, *type) && !pass_over_failure(agent, *type))
            return FALSE;
    }
    return agent->schedulers->len == 0 || agent->recorder || open_recorder(agent);
}

/* A node can get a scheduler, or a second one, after it has started the agent. */
static gboolean search_again(void *data)
{
    Agent *agent = data;
    if (!begin_recording(agent))
        g_main_loop_quit(agent->loop);
    return !agent->error;
}

static void describe(void *data, json_t *vitals)
{
    const Agent *agent = data;
    vitals_put_recording(vitals, (const void *)agent->schedulers->data, agent->recorder);
}

static gboolean start(Agent *agent)
{
    if (!(agent->config = settings_load(agent->options->config_path, &agent->error)) ||
        !directory_make_private(agent->data_directory, &agent->error))
        return FALSE;
    g_autofree char *journal = g_build_filename(agent->data_directory, "journal", NULL);
    PipelineSettings settings = {agent->config,
                                 agent->data_directory,
                                 journal,
                                 PIPELINE_AGENT,
                                 agent->options->node,
                                 agent->options->server_url,
                                 agent->options->token_file,
                                 &agent->only_node};
    const char *server = pipeline_server_url(&settings);
    if (settings.token_file && !server)
        return fail(&agent->error, ERROR_USAGE,
                    "--token-file needs a server (add --server URL, or url in [client])");
    if ((!server && !store_locate(agent->config, agent->data_directory, &agent->error)) ||
        !pipeline_open(&agent->pipeline, &settings, &agent->error))
        return FALSE;
    agent->herald = herald_new(agent->config, agent->pipeline.output, &agent->recorder);
    if (!begin_recording(agent))
        return FALSE;
    agent->vitals =
        vitals_start(&settings, agent->options->config_path, agent->pipeline.journal, describe, agent);
    agent->keeper = keeper_start(agent->config, agent->data_directory, NULL);
    if (!agent->recorder)
        log_line("no scheduler is configured on this machine, so nothing is recorded until one is "
                 "(to record one command, use jobtrail run)");
    g_timeout_add_seconds(SEARCH_INTERVAL_SECONDS, search_again, agent);
    agent->is_ready = TRUE;
    g_autofree char *status =
        server ? g_strconcat("sending records to ", server, NULL)
               : g_strconcat("keeping records in ", store_location(agent->data_directory), NULL);
    daemon_announce(status);
    return TRUE;
}

static void stop(Agent *agent)
{
    g_clear_pointer(&agent->vitals, vitals_stop);
    g_clear_pointer(&agent->keeper, keeper_stop);
    close_recorder(agent);
    g_clear_pointer(&agent->herald, herald_free);
    inspector_stop(&agent->inspector);
    for (guint i = 0; i < agent->schedulers->len; i++) {
        const Scheduler *scheduler = &g_array_index(agent->schedulers, Scheduler, i);
        scheduler->type->close(scheduler->self);
    }
    pipeline_close(&agent->pipeline, closing_us, agent->error ? NULL : &agent->error);
    g_array_unref(agent->schedulers);
    g_clear_pointer(&agent->config, config_free);
    g_free(agent->data_directory);
    g_main_loop_unref(agent->loop);
}

gboolean agent_run(const AgentOptions *options, GError **error)
{
    Agent agent = {
        .options = options,
        .data_directory = paths_data_directory(options->data_directory),
        .schedulers = g_array_new(TRUE, TRUE, sizeof(Scheduler)),
    };
    gboolean forked = inspector_start(&agent.inspector, &agent.error);
    agent.loop = daemon_loop_new();
    if (forked && start(&agent))
        g_main_loop_run(agent.loop);
    stop(&agent);
    if (!agent.error)
        return TRUE;
    g_propagate_error(error, agent.error);
    return FALSE;
}
