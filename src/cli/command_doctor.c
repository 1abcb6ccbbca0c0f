#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/mounts.h"
#include "cli/format.h"
#include "program/paths.h"

#define COLUMNS "check,subject,state,summary,advice"

/* A check's own waits end at the timeout, and it needs time to say so. */
#define GRACE_US (10 * SECOND_US)

enum {
    CHECK_COLUMN = 11,
    TEXT_COLUMN = 26,
};

static const Check host_checks[] = {
    {"agent", check_vitals},
    {"configuration", check_configuration},
    {"scheduler", check_scheduler, "configuration"},
    {"agent", check_agent},
    {"spool", check_spool, "scheduler"},
    {"cgroups", check_cgroups, "scheduler"},
    {"bpf", check_bpf, "scheduler"},
    {"journal", check_journal, "configuration"},
    {"server", check_server, "configuration"},
    {"sinks", check_sinks, "configuration"},
    {"clock", check_clock, "configuration"},
    {"store", check_store, "configuration"},
    {"mounts", check_mounts, "configuration"},
    {0},
};

static const Check job_checks[] = {{"agent", check_vitals}, {"job", check_job}, {0}};

static Style style_of(const json_t *line)
{
    if (field_is(line, "state", "broken"))
        return STYLE_BAD;
    if (field_is(line, "state", "warning"))
        return STYLE_WARNING;
    return field_is(line, "state", "ok") ? STYLE_GOOD : STYLE_FAINT;
}

static void render(Page *page, const json_t *lines)
{
    for (gsize i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        page_put(page, style_of(line), json_get_text(line, "state"));
        page_pad(page, CHECK_COLUMN);
        page_put(page, STYLE_STRONG, json_get_text(line, "check"));
        page_put_note(page, TEXT_COLUMN, STYLE_PLAIN,
                      page_join(page, json_get_text(line, "subject"), ": ", json_get_text(line, "summary")));
        if (json_get_text(line, "advice"))
            page_put_note(page, TEXT_COLUMN, STYLE_ACCENT,
                          page_join(page, page_glyph(page, "→", "->"), " ", json_get_text(line, "advice")));
    }
}

static gboolean check_words(Call *call, GError **error)
{
    const char *job = call->operands[0];
    if (job && call_get(call, "mounts"))
        return fail(error, ERROR_USAGE, "--mounts takes no job (leave out \"%s\")", job);
    if (job && !*job)
        return fail(error, ERROR_USAGE, "the job is empty (give its id, or \"last\" for your latest)");
    return job || (!call_get(call, "cluster") && !call_get(call, "attempt")) ||
           fail(error, ERROR_USAGE, "--cluster and --attempt choose a job (write jobtrail doctor JOB)");
}

static gboolean perform(Call *call, GError **error)
{
    if (!check_words(call, error))
        return FALSE;
    if (call_get(call, "mounts"))
        return doctor_mounts(call, error);
    const char *inherited = g_getenv("JOBTRAIL_DATA");
    g_autofree char *data =
        paths_data_directory(call->data || (inherited && *inherited) ? call->data : SYSTEM_DATA_DIRECTORY);
    g_autoptr(json_t) facts = json_object();
    g_autoptr(json_t) lines = json_array();
    Checkup checkup = {call, data, call_get(call, "timeout") ?: "10s", .facts = facts, .lines = lines};
    if (!units_parse_duration(checkup.timeout, &checkup.timeout_us) || checkup.timeout_us < SECOND_US ||
        checkup.timeout_us > HOUR_US)
        return fail(error, ERROR_USAGE, "--timeout cannot be \"%s\" (write a duration from 1s to 1h)",
                    checkup.timeout);
    checkup.patience_us = checkup.timeout_us + GRACE_US;
    call_set(call, "job", call->operands[0]);
    checkup_run(&checkup, call->operands[0] ? job_checks : host_checks);
    for (gsize i = 0; i < json_array_size(lines); i++)
        call->status |= field_is(json_array_get(lines, i), "state", "broken");
    if (!call_put_data(call, lines, COLUMNS))
        render(call->page, lines);
    return TRUE;
}

static const Option options[] = {
    {"mounts", NULL, "check the shared mounts alone; exit with 1 if one is hung or failing"},
    {"timeout", "DURATION", "wait this long for each answer (default: 10s)"},
    {"node", "NAME", "as the agent's option (default: what the running agent has)"},
    {"token-file", "FILE", "as the agent's option (default: what the running agent has)"},
    {"cluster", "NAME", "the job's cluster, where several have its id"},
    {"attempt", "N", "this attempt of a requeued job, from 0 (default: the latest)"},
    {0},
};

const Command command_doctor = {
    "doctor",         "check each link on this host, or say why a job has no data",
    OPERAND_OPTIONAL, "[JOB]",
    options,          perform,
};
