#include "scheduler/pbs/openpbs_spool.h"

#include "scheduler/pbs/pbs.h"
#include "scheduler/pbs/spool.h"
#include "scheduler/plain_cgroups.h"
#include "scheduler/users.h"

/* A job's other nodes have its job file alone. */
static char *job_of(const char *path)
{
    return pbs_spool_job(path, g_str_has_suffix(path, ".JB") ? ".JB" : ".SC");
}

/* The log's word on a script's owner counts once a stay bears it out. Without cgroups the recorder makes
 * none, so this one stands in for it. */
static void add_stay(const OpenPbsNode *node, const char *user, const Record *submission,
                     RecordBatch *records)
{
    NodeTotalsRecord *totals = record_new_like(RECORD_NODE_TOTALS, submission);
    totals->head.node = g_strdup(node->name);
    totals->run = totals->ended_us = totals->head.first_seen_us = submission->time_us;
    totals->scheduler = g_strdup(pbs_scheduler.name);
    totals->uid = users_uid_of(user);
    g_ptr_array_add(records, totals);

    GapRecord *gap = record_new_like(RECORD_GAP, totals);
    gap->run = totals->run;
    gap->cause = g_strdup("no-cgroup");
    gap->detail =
        g_strdup("PBS makes no cgroups on this node, so processes, samples and files are not recorded");
    gap->count = 1;
    g_ptr_array_add(records, gap);
}

static SpoolStatus read_job(void *data, int spool, const char *path, RecordBatch *records)
{
    const OpenPbsNode *node = data;
    pbs_node_jobs_note(node->jobs, path);
    if (g_str_has_suffix(path, ".JB"))
        return SPOOL_WHOLE;
    g_autoptr(PbsAttributes) attributes = NULL;
    SpoolStatus status = pbs_spool_read_script(spool, path, records, &attributes);
    const char *user = attributes ? pbs_attribute(attributes, "euser") : NULL;
    if (user && !plain_cgroups_exist(node->anchors))
        add_stay(node, user, records->pdata[0], records);
    return status;
}

const SpoolLayout openpbs_spool_layout = {
    .scheduler = "PBS",
    .advice = "run as root",
    .progress = "archived",
    .job_of = job_of,
    .read = read_job,
};
