/* Grid Engine's accounting file, qstat, the nodes' spools and the cell's files. */
#include "scheduler/gridengine/accounting_line.h"
#include "scheduler/gridengine/active_job.h"
#include "scheduler/gridengine/cell.h"
#include "scheduler/gridengine/qstat.h"
#include "scheduler/gridengine/queue.h"
#include "schedulers.h"

static gboolean accounting(Input input)
{
    return read_accounting(&gridengine_accounting, input);
}

static void take_listing(Queue *queue, const char *listing)
{
    g_auto(GStrv) jobs = g_strsplit(listing, QSTAT_END_OF_JOB, -1);
    queue_begin_listing(queue);
    for (char **job = jobs; *job; job++) {
        gint64 number;
        auto_record JobStateRecord *state = qstat_read_job(*job, &number);
        if (check_record(state))
            queue_take(queue, number, state);
    }
    queue_end_listing(queue, FUZZ_NOW_US);
}

/* A line with the listing, one with the details, and the ledgers of an earlier run. */
static gboolean qstat(Input input)
{
    guint count = 0;
    input = input_make_files(input);
    Cell cell = {.cluster = "test"};
    Attempts *attempts = attempts_new("/");
    Outbox *outbox = outbox_new(checking_output(&count), "test", "states", NULL, NULL);
    Queue *queue = queue_new(&cell, attempts, outbox, "/");
    take_listing(queue, input_take_line(&input));
    g_free(queue_ask_details(queue, 10));
    for (QstatDetails details; qstat_next_details(&input.text, &details); qstat_details_clear(&details))
        queue_take_details(queue, &details);
    outbox_flush_now(outbox);
    queue_save(queue);
    queue_free(queue);
    outbox_free(outbox);
    attempts_free(attempts);
    return count > 0;
}

static gboolean active_job(Input input)
{
    g_auto(ActiveJob) job = {0};
    return active_job_read(input_make_files(input).text, &job) && check_record(job.state) &&
           check_record(job.submission);
}

static gboolean cell(Input input)
{
    input_make_files(input);
    g_autoptr(Cell) found = cell_find(fuzz_default_config(), NULL);
    g_free(cell_find_node_spool());
    return found && cell_master_is(found, "head");
}

FUZZ_TARGET("gridengine", {"accounting", accounting}, {"qstat", qstat}, {"active-job", active_job},
            {"cell", cell})
