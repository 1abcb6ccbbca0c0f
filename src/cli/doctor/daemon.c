/* The agent or server of the data directory: its options, its configuration, its life and its store. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/doctor/checks.h"
#include "cli/format.h"
#include "cli/source.h"
#include "program/paths.h"
#include "program/vitals.h"
#include "store/location.h"

const json_t *checkup_vitals(const Checkup *checkup)
{
    return json_object_get(checkup->facts, "vitals");
}

gboolean checkup_expects_daemon(const Checkup *checkup)
{
    return checkup_vitals(checkup) || checkup_knows(checkup, FACT_SERVERS_DATA) ||
           checkup_knows(checkup, FACT_CONTROLLER) || checkup_knows(checkup, FACT_RUNS_JOBS);
}

static gboolean holds(const Checkup *checkup, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(checkup->data_directory, folder, name, NULL);
    return access(path, F_OK) == 0;
}

/* Another user's program must not choose which files this one reads, or where it sends them. */
static void forget_foreign_options(json_t *vitals)
{
    gint64 uid = json_get_number(vitals, "uid");
    if (uid == 0 || uid == geteuid())
        return;
    json_object_del(vitals, "config");
    json_object_del(vitals, "server_url");
    json_object_del(vitals, "token_file");
}

void check_vitals(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    json_t *vitals = vitals_ask(checkup->data_directory, checkup->timeout_us, &error);
    if (vitals) {
        forget_foreign_options(vitals);
        json_object_set_new(checkup->facts, "vitals", vitals);
    } else {
        json_put_text(checkup->facts, "silence", error->message);
        checkup_note(checkup, FACT_DOWN, error->code == ERROR_NOT_FOUND);
    }
    /* Every agent makes a folder for each scheduler. */
    checkup_note(checkup, FACT_SERVERS_DATA,
                 vitals ? field_is(vitals, "program", "server")
                        : holds(checkup, "journal", "format") &&
                              !holds(checkup, "state", scheduler_types[0]->name));
}

static const char *option(const Checkup *checkup, const char *given, const char *name)
{
    return given ? given : json_get_text(checkup_vitals(checkup), name);
}

PipelineSettings checkup_pipeline(Checkup *checkup, GError **error)
{
    Call *call = checkup->call;
    call->config = option(checkup, call_config_path(call), "config");
    if (call_settings(call, error))
        config_override(call->settings, "client", "timeout", checkup->timeout);
    return (PipelineSettings){
        call->settings,
        checkup->data_directory,
        page_keep(call->page, g_build_filename(checkup->data_directory, "journal", NULL)),
        checkup_knows(checkup, FACT_SERVERS_DATA) ? PIPELINE_SERVER : PIPELINE_AGENT,
        option(checkup, call_get(call, "node"), "node"),
        option(checkup, call->server, "server_url"),
        option(checkup, call_get(call, "token-file"), "token_file"),
    };
}

void check_configuration(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    const Config *config = checkup_pipeline(checkup, &error).config;
    if (!config || !filter_new(config, &error) || !call_rules(checkup->call, &error)) {
        checkup_blame(checkup, CHECK_BROKEN, "correct the file", error);
        checkup_note(checkup, "configuration", config != NULL);
        return;
    }
    checkup_note(checkup, "configuration", TRUE);
    const json_t *vitals = checkup_vitals(checkup);
    const char *path = checkup->call->config ? checkup->call->config : DEFAULT_CONFIG_PATH;
    gboolean is_daemons = vitals && g_str_equal(path, json_get_text(vitals, "config") ?: DEFAULT_CONFIG_PATH);
    struct stat status;
    if (stat(path, &status) != 0)
        checkup_say(checkup, CHECK_OK, NULL, "there is no %s, so the defaults hold", path);
    else if (is_daemons && json_get_text(vitals, "reload_refusal"))
        checkup_say(checkup, CHECK_WARNING, "correct that, and reload it again",
                    "the %s refused its last reload: %s", json_get_text(vitals, "program"),
                    json_get_text(vitals, "reload_refusal"));
    else if (is_daemons && status.st_mtim.tv_sec * SECOND_US + status.st_mtim.tv_nsec / 1000 >
                               json_get_number(vitals, "configured_us"))
        checkup_say(checkup, CHECK_WARNING, "reload it", "%s has changed since the %s read it", path,
                    json_get_text(vitals, "program"));
    else if (is_daemons && json_get_text(vitals, "postponed_keys"))
        checkup_say(checkup, CHECK_WARNING, "restart it", "the %s still has the earlier %s",
                    json_get_text(vitals, "program"), json_get_text(vitals, "postponed_keys"));
    else
        checkup_say(checkup, CHECK_OK, NULL, "%s is sound", path);
}

static void judge_running(Checkup *checkup, const json_t *vitals)
{
    const char *version = json_get_text(vitals, "version"), *program = json_get_text(vitals, "program");
    if (g_strcmp0(version, JOBTRAIL_VERSION) != 0)
        checkup_say(checkup, CHECK_WARNING, "restart it after an upgrade",
                    "jobtrail-%s is release %s, and this is " JOBTRAIL_VERSION, program, version);
    else
        checkup_say(checkup, CHECK_OK, NULL,
                    "jobtrail-%s runs as process %" G_GINT64_FORMAT ", with its data in %s", program,
                    json_get_number(vitals, "pid"), checkup->data_directory);
}

void check_agent(Checkup *checkup)
{
    const char *program = checkup_knows(checkup, FACT_SERVERS_DATA) ? "server" : "agent";
    const char *silence = json_get_text(checkup->facts, "silence");
    if (checkup_vitals(checkup))
        judge_running(checkup, checkup_vitals(checkup));
    else if (!silence)
        checkup_say(checkup, CHECK_UNCHECKED, NULL, "this needs the data directory");
    else if (!checkup_knows(checkup, FACT_DOWN))
        checkup_blame(checkup, CHECK_BROKEN, "it is stopped or stuck: read its log, and restart it",
                      &(GError){.message = (char *)silence});
    else if (checkup_expects_daemon(checkup))
        checkup_say(checkup, CHECK_BROKEN,
                    page_printf(checkup->call->page,
                                "start jobtrail-%s, or name its data directory with --data", program),
                    "no %s runs with its data in %s", program, checkup->data_directory);
    else if (checkup_knows(checkup, "scheduler"))
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host runs no jobs, so it needs none");
    else
        checkup_say(checkup, CHECK_UNCHECKED, NULL,
                    "none runs with its data in %s, and the scheduler must tell whether one should",
                    checkup->data_directory);
}

/* As in the pipeline: an agent's own store gives way to a server and to named sinks. */
static gboolean has_own_store(const PipelineSettings *settings)
{
    g_autofree const char **sections = config_sections(settings->config, SINK_PREFIX);
    gboolean has_others = pipeline_server_url(settings) != NULL;
    for (const char **section = sections; *section; section++) {
        if (!pipeline_runs_sink(settings, *section))
            continue;
        if (sink_type_of(settings->config, *section, NULL) == &store_sink &&
            !config_text(settings->config, *section, "path"))
            return TRUE;
        has_others = TRUE;
    }
    return settings->role == PIPELINE_SERVER || !has_others;
}

gboolean checkup_locate_store(Checkup *checkup, GError **error)
{
    Call *call = checkup->call;
    if (checkup_vitals(checkup) || checkup_knows(checkup, FACT_SERVERS_DATA))
        return store_locate(call->settings, checkup->data_directory, error);
    return call_locate_store(call, checkup->data_directory, error);
}

void check_store(Checkup *checkup)
{
    Call *call = checkup->call;
    PipelineSettings settings = checkup_pipeline(checkup, NULL);
    gboolean is_local = has_own_store(&settings), is_expected = checkup_expects_daemon(checkup);
    const char *url = pipeline_server_url(&settings);
    if (!is_local && (is_expected || !url)) {
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host sends its records on, and keeps none");
        return;
    }
    g_autoptr(GError) error = NULL;
    gboolean located = !is_local || checkup_locate_store(checkup, &error);
    call->data = is_local ? checkup->data_directory : NULL;
    call->server = is_local ? NULL : url;
    g_hash_table_remove_all(call->parameters);
    call_set(call, "limit", "1");
    g_autoptr(json_t) jobs = located ? call_ask(call, "jobs", &error) : NULL;
    if (jobs)
        checkup_say(checkup, CHECK_OK, NULL, "%s answers",
                    is_local ? page_printf(call->page, "the store in %s", store_location(call->data))
                             : "the server knows you, and");
    else if (is_local && (!located || store_is_remote(call->data)))
        checkup_blame(checkup, CHECK_BROKEN, "see that the database is up, and that [store] is right", error);
    else if (is_local && !checkup_vitals(checkup) && !checkup_knows(checkup, FACT_DOWN) && geteuid() != 0)
        checkup_say(checkup, CHECK_UNCHECKED, "run this as root", "the store in %s is private", call->data);
    else if (error->code == ERROR_NOT_FOUND && is_local && !is_expected)
        checkup_say(checkup, CHECK_WARNING, "set url in [client] to the site's server",
                    "this host has no store and knows no server, so it can show no batch job");
    else if (error->code == ERROR_NOT_FOUND && is_local && checkup_knows(checkup, FACT_DOWN))
        checkup_say(checkup, CHECK_SKIPPED, NULL, "there is none in %s yet", call->data);
    else
        checkup_blame(
            checkup, CHECK_BROKEN,
            is_local ? "restore it from a backup, or move it away" : "see that jobtrail-server runs", error);
}
