/* Why one job has no data, or only part. It asks as `show` does, so it learns nothing of another user's job.
 */
#include <string.h>

#include "api/route.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/doctor/checks.h"
#include "cli/format.h"
#include "journal/inspection.h"
#include "program/paths.h"

/* A node's first report may be this long on its way. */
#define REPORT_US MINUTE_US

#define ON_THE_NODE "run jobtrail doctor on the node"
#define ON_THE_CONTROLLER "run jobtrail doctor on the scheduler's host"

/* The first that fits a gap's cause holds. What a site has chosen is no fault. */
static const struct {
    const char *pattern;
    CheckState state;
    const char *advice;
} cures[] = {
    {"agent-late", CHECK_BROKEN, "start the agent before the node takes jobs"},
    {"agent-down", CHECK_BROKEN, "the agent's log on that node says why it stopped"},
    {"node-silent", CHECK_BROKEN, ON_THE_NODE "; its records still count if they come"},
    {"node-ends-missed", CHECK_BROKEN, ON_THE_NODE "; its records may wait in its journal"},
    {"journal-full", CHECK_BROKEN, "mend the sink that was behind, or raise max_size in [journal]"},
    {"journal-*", CHECK_BROKEN, "look at the disk of the agent's data directory"},
    {"sink-rejected", CHECK_BROKEN, "the agent's log says why"},
    {"token-refused", CHECK_BROKEN, "give the job's nodes a token with no role"},
    {"no-cgroup", CHECK_BROKEN, "make the scheduler give jobs cgroups on that node"},
    {"clock-wrong", CHECK_WARNING, "keep the node's clock right with NTP"},
    {"short-processes-missed", CHECK_WARNING, "run the agent as root, on a kernel with BTF"},
    {"hooks-refused", CHECK_WARNING, "start the node's agent with JOBTRAIL_DEBUG=1 for the kernel's reasons"},
    {"*-filtered", CHECK_WARNING, "a [filter.NAME] section of the site leaves these out"},
    {"processes-sampled", CHECK_WARNING,
     "a [sampling.NAME] section of the site leaves these out; totals are exact"},
    {"*-expired", CHECK_WARNING, "[retention] says how long the site keeps these; a backup may have them"},
    {"samples-thinned", CHECK_WARNING, "full_samples in [retention] says how long the site keeps them all"},
    {"imported", CHECK_WARNING, "no agent saw this job, so it has only what its source had"},
    {"script-missed", CHECK_WARNING, ON_THE_CONTROLLER},
    {"environment-missed", CHECK_WARNING, ON_THE_CONTROLLER},
    {"end-missed", CHECK_WARNING, ON_THE_CONTROLLER},
    {"states-missed", CHECK_WARNING, ON_THE_CONTROLLER},
    {"*", CHECK_WARNING, NULL},
};

static void judge_gap(Checkup *checkup, const json_t *gap)
{
    Page *page = checkup->call->page;
    const char *cause = json_get_text(gap, "cause") ?: "unknown", *count = format_integer(page, gap, "count");
    gsize i = 0;
    while (!g_pattern_match_simple(cures[i].pattern, cause))
        i++;
    checkup->check = "gap";
    checkup->subject = cause;
    const char *summary = page_join(page, format_labelled(page, "on", format_text(page, gap, "node")), ", ",
                                    format_text(page, gap, "detail") ?: "part of the record is missing");
    checkup_say(checkup, cures[i].state, cures[i].advice, "%s",
                page_join(page, summary, "; ", format_labelled(page, "count", count)));
}

static const json_t *find_by(const json_t *objects, const char *name, const char *value)
{
    for (gsize i = 0; value && i < json_array_size(objects); i++) {
        if (field_is(json_array_get(objects, i), name, value))
            return json_array_get(objects, i);
    }
    return NULL;
}

/* Only administrators are told. */
static void tell_silences(Checkup *checkup, const json_t *job)
{
    Remote *remote = checkup->call->local ? NULL : checkup->call->remote;
    checkup_extend(checkup, 0);
    g_autoptr(json_t) status = remote ? remote_get(remote, API_ROOT "status", NULL) : NULL;
    const json_t *silent = json_object_get(json_object_get(status, "agents"), "silent_nodes"),
                 *nodes = json_object_get(job, "nodes");
    for (gsize i = 0; i < json_array_size(nodes); i++) {
        checkup->subject = json_string_value(json_array_get(nodes, i));
        const json_t *agent = find_by(silent, "node", checkup->subject);
        if (agent &&
            (!json_get_text(agent, "cluster") || field_is(job, "cluster", json_get_text(agent, "cluster"))))
            checkup_say(checkup, CHECK_BROKEN, ON_THE_NODE, "the server last heard from its agent at %s",
                        format_time(checkup->call->page, agent, "last_heard"));
    }
}

/* Counts decide, since a node's agent may know it by another name. */
static void judge_nodes(Checkup *checkup, const json_t *job)
{
    Page *page = checkup->call->page;
    const json_t *nodes = json_object_get(job, "nodes"), *hosts = json_object_get(job, "hosts");
    checkup->check = "nodes";
    if (json_array_size(hosts) >= MAX(json_array_size(nodes), 1)) {
        checkup_say(checkup, CHECK_OK, NULL, "%s reported",
                    format_count(page, (gint64)json_array_size(hosts), "node has", "nodes have"));
        return;
    }
    g_autoptr(json_t) absent = json_pack("{s[]}", "nodes");
    for (gsize i = 0; i < json_array_size(nodes); i++) {
        if (!find_by(hosts, "node", json_string_value(json_array_get(nodes, i))))
            json_array_append(json_object_get(absent, "nodes"), json_array_get(nodes, i));
    }
    const char *names = format_nodes(page, absent, "nodes") ?: "its node";
    if (field_time(job, "started") > g_get_real_time() - REPORT_US)
        checkup_say(checkup, CHECK_WARNING, "ask again in a minute", "no agent has reported from %s yet",
                    names);
    else if (json_array_size(hosts) > 0)
        checkup_say(checkup, CHECK_BROKEN, "if the job ran anything there, " ON_THE_NODE,
                    "no agent has reported from %s", names);
    else
        checkup_say(checkup, CHECK_BROKEN,
                    ON_THE_NODE ": it has no agent, or that sends its records elsewhere",
                    "no agent has reported from %s", names);
    tell_silences(checkup, job);
}

static void judge_record(Checkup *checkup, const json_t *job)
{
    const json_t *gaps = json_object_get(job, "gaps");
    const char *id = format_job_id(checkup->call->page, job), *cluster = json_get_text(job, "cluster");
    gboolean has_run = json_get_text(job, "started") || json_array_size(json_object_get(job, "hosts")) > 0;
    gboolean is_imported = find_by(gaps, "cause", "imported") != NULL;
    gboolean is_batch =
        !field_is(job, "cluster", RUN_CLUSTER) && !field_is(job, "scheduler", LOGIN_SCHEDULER);
    if (is_batch && !is_imported && !json_get_text(job, "scheduler_state"))
        checkup_say(checkup, CHECK_WARNING, "ask again in a minute, and then " ON_THE_CONTROLLER,
                    "job %s on %s is recorded, but its scheduler has said nothing of it", id, cluster);
    else if (field_is(job, "state", "pending"))
        checkup_say(checkup, CHECK_OK, NULL, "job %s on %s is still pending, so nothing has run yet", id,
                    cluster);
    else
        checkup_say(checkup, CHECK_OK, NULL, "job %s on %s is recorded as %s%s", id, cluster,
                    json_get_text(job, "state"), has_run ? "" : ", and never started");
    if (has_run && !is_imported)
        judge_nodes(checkup, job);
    for (gsize i = 0; i < json_array_size(gaps); i++) {
        if (!field_is(json_array_get(gaps, i), "cause", "nodes-not-recorded"))
            judge_gap(checkup, json_array_get(gaps, i));
    }
}

/* Only the data directory's owner can read the journal. Returns whether it has that sink. One that the
 * running program no longer has leaves its cursor behind. */
static gboolean tell_waiting(Checkup *checkup, const char *journal, const char *sink, const char *id)
{
    SinkDebt debt;
    const json_t *live = json_object_get(json_object_get(checkup_vitals(checkup), "sinks"), sink);
    if ((checkup_vitals(checkup) && !live) || !journal_find_debt(journal, sink, id, &debt))
        return FALSE;
    Page *page = checkup->call->page;
    const char *obstacle = json_get_text(live, "obstacle");
    checkup->check = "journal";
    checkup->subject = sink;
    if (debt.waiting > 0 && (obstacle || !checkup_vitals(checkup)))
        checkup_say(checkup, CHECK_BROKEN, "jobtrail doctor says what holds them up", "%s on this host: %s",
                    format_count(page, debt.waiting, "record of the job waits", "records of the job wait"),
                    obstacle ? obstacle : "nothing is delivering");
    else if (debt.waiting > 0)
        checkup_say(checkup, CHECK_OK, NULL, "%s of the job on the way",
                    format_count(page, debt.waiting, "record", "records"));
    if (debt.lost > 0)
        checkup_say(checkup, CHECK_BROKEN, "jobtrail doctor says why", "this host has dropped %s of the job",
                    format_count(page, debt.lost, "record", "records"));
    return TRUE;
}

void check_job(Checkup *checkup)
{
    Call *call = checkup->call;
    g_autoptr(GError) error = NULL;
    PipelineSettings settings = checkup_pipeline(checkup, &error);
    if (!settings.config) {
        checkup_blame(checkup, CHECK_BROKEN, "correct the file", error);
        return;
    }
    /* An agent with a server keeps no store in its data directory. */
    g_autofree char *cursor = g_build_filename(settings.journal_directory, "server.cursor", NULL);
    if (!call->server && g_strcmp0(call_get(call, "cluster"), RUN_CLUSTER) != 0 &&
        g_file_test(cursor, G_FILE_TEST_EXISTS))
        call->server = pipeline_server_url(&settings);
    checkup_extend(checkup, MINUTE_US);
    gboolean located = !call->data || call->server ||
                       g_strcmp0(call_get(call, "cluster"), RUN_CLUSTER) == 0 ||
                       checkup_locate_store(checkup, &error);
    g_autoptr(json_t) job = located ? call_ask_about_job(call, "show", NULL, &error) : NULL;
    if (job)
        judge_record(checkup, job);
    else if (error->code == ERROR_NOT_FOUND && g_str_has_prefix(error->message, "no job "))
        checkup_say(checkup, CHECK_BROKEN,
                    "check the id and --cluster; if the job is yours, and neither new nor older than what "
                    "[retention] keeps, " ON_THE_CONTROLLER,
                    "the store has no job %s that you may see", call_get(call, "job"));
    else
        checkup_blame(checkup, CHECK_BROKEN, "jobtrail doctor checks the way to the store", error);
    const char *id = job ? json_get_text(job, "id") : call_get(call, "job");
    if (!tell_waiting(checkup, settings.journal_directory, server_sink.type, id))
        tell_waiting(checkup, settings.journal_directory, store_sink.type, id);
    if (json_get_text(job, "ended") || checkup_vitals(checkup) || checkup_knows(checkup, FACT_SERVERS_DATA) ||
        !g_file_test(settings.journal_directory, G_FILE_TEST_EXISTS))
        return;
    checkup->check = "agent";
    checkup->subject = NULL;
    checkup_note(checkup, FACT_RUNS_JOBS, TRUE);
    check_agent(checkup);
}
