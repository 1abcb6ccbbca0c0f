#include "api/report.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/call.h"
#include "cli/declared.h"
#include "cli/render.h"
#include "cli/report_html.h"
#include "cli/report_storage.h"

static void put_rows(Call *call, const json_t *rows, const char *fields)
{
    if (call_put_data(call, rows, fields))
        return;
    if (json_array_size(rows) > 0)
        render_report(call->page, rows, fields);
    else if (g_str_equal(call->operands[0], "unused-modules"))
        log_line("every module was used");
    else if (g_str_equal(call->operands[0], "site-modules"))
        log_line("the site's modules are not known (name Lmod's reverse map as lmod_reverse_map)");
    else
        log_line("nothing is recorded for this report");
}

static gboolean check_declared(const Call *call, GError **error)
{
    if (g_strcmp0(call->operands[0], "software") != 0)
        return fail(error, ERROR_USAGE, "--declared belongs to one report (write jobtrail report software)");
    if (call_get(call, "by") || call_get(call, "limit"))
        return fail(error, ERROR_USAGE,
                    "--declared compares all the software of each account (leave out --by and --limit)");
    return TRUE;
}

static gboolean compare_with_declared(Call *call, GError **error)
{
    g_autoptr(GPtrArray) declared =
        check_declared(call, error) ? declared_read(call_get(call, "declared"), error) : NULL;
    if (!declared)
        return FALSE;
    call_set(call, "declared", NULL);
    call_set(call, "by", "account");
    g_autoptr(json_t) used = call_ask(call, "report", error);
    if (!used)
        return FALSE;
    g_autoptr(json_t) rows = declared_compare(declared, used, call_get(call, "account"));
    put_rows(call, rows, DECLARED_FIELDS);
    return TRUE;
}

static gboolean rank_findings(Call *call, GError **error)
{
    if (!call_get(call, "by"))
        call_set(call, "by", "user");
    g_autoptr(json_t) report = call_ask(call, "findings", error);
    if (!report)
        return FALSE;
    g_autofree char *fields = report_findings_fields(call->parameters);
    const json_t *rows = json_object_get(report, "rows");
    gint64 jobs = json_get_number(json_object_get(report, "total"), "jobs");
    gint64 waiting = json_get_number(report, "unassessed_jobs");
    if (call->format == OUTPUT_TEXT && json_array_size(rows) == 0 && jobs > 0)
        log_line("found no %s (jobs that ended: %" G_GINT64_FORMAT ")", call->operands[0], jobs);
    else
        put_rows(call, rows, fields);
    if (!call_flush(call, error))
        return FALSE;
    if (waiting > 0)
        log_line("jobs that have ended but are not assessed yet, and so not counted: %" G_GINT64_FORMAT,
                 waiting);
    return TRUE;
}

static gboolean perform(Call *call, GError **error)
{
    if (call_get(call, "html"))
        return report_html(call, error);
    if (call_get(call, "anonymous"))
        return fail(error, ERROR_USAGE, "--anonymous belongs to a file (add --html FILE)");
    if (g_strcmp0(call->operands[0], "storage") == 0)
        return report_storage(call, error);
    if (call_get(call, "mount"))
        return fail(error, ERROR_USAGE, "--mount belongs to one report (write jobtrail report storage)");
    call_set(call, "report", call->operands[0]);
    if (call_get(call, "declared"))
        return compare_with_declared(call, error);
    if (report_is_of_findings(call->operands[0]))
        return rank_findings(call, error);
    g_autoptr(json_t) rows = call_ask(call, "report", error);
    if (!rows)
        return FALSE;
    g_autofree char *fields = report_fields(call->parameters);
    put_rows(call, rows, fields);
    return TRUE;
}

static const Option options[] = {
    {"since", "TIME", "jobs that ended since a date (2026-01-05) or an age (2h, 7d)"},
    {"until", "TIME", "jobs that ended before a date or an age"},
    {"by", "GROUP,...",
     "day, week or month; cluster, account, user, partition or size; for failures and waste also software, "
     "node or code, and for the others nodes"},
    {"where", "FIELD=VALUE,...", "only what has exactly these values, as in software=GROMACS,version=2024.1"},
    OWNER_OPTIONS,
    {"limit", "N", "only the first N rows of each group"},
    {"mount", "PATH", "for storage, which covers the last 5 minutes unless told: only this mount"},
    {"declared", "FILE", "compare software with this CSV file of accounts and what they said they would run"},
    {"html", "FILE", "for software: write the dashboard's pages as one file that works offline"},
    {"anonymous", NULL, "in that file, replace users, accounts and what could name them"},
    {0},
};

const Command command_report = {
    "report",
    "sum up failures, waste, or the use of storage, software, versions, origins, total, modules, libraries, "
    "packages, "
    "compilers, user-compiled, site-modules or unused-modules",
    OPERAND_OPTIONAL,
    "NAME",
    options,
    perform,
};
