#include "base/error.h"
#include "base/log.h"
#include "cli/call.h"
#include "scheduler/htcondor/bulletin.h"
#include "scheduler/htcondor/cron.h"

/* The ads are printed whatever has gone wrong, since the startd would keep the last ones. */
static gboolean perform(Call *call, GError **error)
{
    const char *directory = call->operands[0];
    if (!directory || call->format != OUTPUT_TEXT)
        return fail(error, ERROR_USAGE,
                    "condor-cron takes HTCondor's LOG directory, and prints only ClassAds "
                    "(try jobtrail condor-cron \"$(condor_config_val LOG)\")");
    g_autoptr(GError) fault = NULL;
    gboolean is_current = FALSE;
    g_autoptr(NodeSummary) summary = bulletin_read(directory, &is_current, &fault);
    cron_write_ads(call->page->text, summary, is_current, g_get_real_time());
    if (fault)
        call->status = error_report(fault);
    else if (!is_current)
        log_line("the summary in %s is out of date (start jobtrail-agent, or read its log)", directory);
    return TRUE;
}

const Command command_condor_cron = {
    "condor-cron",
    "print slots' job profiles and mount health for HTCondor's STARTD_CRON",
    OPERAND_OPTIONAL,
    "LOG_DIRECTORY",
    NULL,
    perform,
    .local_only = TRUE,
};
