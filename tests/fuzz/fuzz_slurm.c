/* Slurm's spool, configuration, commands and completion log. */
#include "base/list.h"
#include "scheduler/slurm/accounting.h"
#include "scheduler/slurm/completion.h"
#include "scheduler/slurm/fields.h"
#include "scheduler/slurm/hostlist.h"
#include "scheduler/slurm/pattern.h"
#include "scheduler/slurm/queue.h"
#include "scheduler/slurm/spool.h"
#include "scheduler/slurm/tracker.h"
#include "schedulers.h"

static gboolean spool(Input input)
{
    return read_spool(&slurm_spool_layout, NULL, input);
}

static gboolean conf(Input input)
{
    const char *path = input_save(input_make_files(input), "/etc/slurm.conf");
    g_autoptr(SlurmConf) loaded = slurm_conf_load(path, NULL);
    int rank = loaded ? slurm_conf_controller_rank(loaded, "head.example") : -1;
    if (rank >= 0)
        slurm_conf_is_in_charge(loaded, rank);
    return loaded != NULL;
}

static SlurmClient client_that_prints(Input output, const char *program)
{
    static const SlurmConf plain = {.path = "/etc/slurm.conf"};
    input_save((Input){0}, program);
    stand_ins_say(output);
    return (SlurmClient){&plain, -1};
}

static void see(void *tracker, JobStateRecord *job)
{
    check_record(job);
    slurm_tracker_see(tracker, job);
}

/* With the ledger of an earlier run. */
static gboolean squeue(Input input)
{
    guint count = 0;
    SlurmClient client = client_that_prints(input_make_files(input), "/bin/squeue");
    SchedulerSettings settings = {fuzz_default_config(), NULL, "/", checking_output(&count)};
    SlurmTracker *tracker = slurm_tracker_new(&settings, "test");
    slurm_tracker_begin_round(tracker, FUZZ_NOW_US);
    gboolean whole = slurm_queue_ask(&client, see, tracker, NULL);
    if (whole)
        slurm_tracker_end_round(tracker);
    slurm_tracker_give_up(tracker, 0);
    slurm_tracker_free(tracker);
    return whole && count > 0;
}

static void count_job(void *count, JobStateRecord *job)
{
    *(guint *)count += check_record(job);
}

static gboolean sacct(Input input)
{
    guint count = 0;
    SlurmClient client = client_that_prints(input, "/bin/sacct");
    return slurm_accounting_ask(&client, 0, FUZZ_NOW_US, count_job, &count, NULL) && count > 0;
}

static gboolean completion(Input input)
{
    guint count = 0;
    gboolean whole;
    LogPosition start = {slurm_completion_end(input_save(input, "/log")).inode, 0};
    return slurm_completion_read("/log", start, count_job, &count, &whole, NULL) && count > 0;
}

static gboolean hostlist(Input input)
{
    g_autoptr(GBytes) hosts = slurm_hostlist_expand(input.text);
    for (const char *host = NULL; (host = list_next(hosts, host));)
        REQUIRE(*host && !strchr(host, '['));
    return hosts != NULL;
}

static gboolean array(Input input)
{
    g_autofree char *tasks = g_strdup(input_take_line(&input));
    return slurm_array_has_task(tasks, input.text);
}

static gboolean pattern(Input input)
{
    auto_record JobStateRecord *job = slurm_job_new(input_take_line(&input), STATE_FROM_QUEUE);
    if (!job)
        return FALSE;
    slurm_set_alias(job, input_take_line(&input));
    job->name = slurm_user_text(input_take_line(&input));
    job->directory = slurm_user_text(input_take_line(&input));
    job->user = g_strdup("alice");
    g_autofree char *path = slurm_pattern_resolve(input.text, job, input.size % 2 ? "node1.example" : NULL);
    return path != NULL;
}

FUZZ_TARGET("slurm", {"spool", spool}, {"conf", conf}, {"squeue", squeue}, {"sacct", sacct},
            {"completion", completion}, {"hostlist", hostlist}, {"array", array}, {"pattern", pattern})
