#include "insight/verdict.h"

#include "base/clock.h"

/* A storage's capacity is not known. But if this many of the jobs' calls are answered while one probe waits,
 * the probe may well be standing in their queue. Storage that is slow by itself answers few. */
#define QUEUE_CALLS 8

#define TOTAL_RISE 1.5
#define USER_RISE 2.0
#define USER_SHARE 0.5
#define CULPRIT_SHARE 0.05 /* of the largest rise */

enum {
    FINE_FOR_EACH_FAULT = 4
};

const char *const cause_names[] = {"unclear", "load", "node", "storage", NULL};

static void demand_add(Demand *total, const Demand *part)
{
    for (Strain strain = 0; strain < STRAIN_COUNT; strain++) {
        total->amounts[strain] += part->amounts[strain];
        total->calls[strain] += part->calls[strain];
    }
}

static void job_demand_add(JobDemand *total, const JobDemand *part)
{
    demand_add(&total->during, &part->during);
    demand_add(&total->before, &part->before);
    total->estimated |= part->estimated;
}

static gboolean are_few(guint troubled, guint others)
{
    return others >= (troubled == 1 ? 1 : FINE_FOR_EACH_FAULT * troubled);
}

/* Over all nodes, or those named. */
static GArray *sum_by_job(const GArray *demands, const GPtrArray *nodes)
{
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; nodes && i < nodes->len; i++)
        g_hash_table_add(named, nodes->pdata[i]);
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(JobDemand));
    for (guint i = 0; i < demands->len; i++) {
        const JobDemand *part = &g_array_index(demands, JobDemand, i);
        if (nodes && !g_hash_table_contains(named, part->node))
            continue;
        if (jobs->len == 0 || g_array_index(jobs, JobDemand, jobs->len - 1).job != part->job)
            g_array_append_vals(jobs, &(JobDemand){part->job, part->uid}, 1);
        job_demand_add(&g_array_index(jobs, JobDemand, jobs->len - 1), part);
    }
    return jobs;
}

/* On storage that is at its limit, a newcomer takes from the others and the total hardly moves. */
static gboolean one_user_took_over(const GArray *jobs, const Verdict *verdict, Strain strain)
{
    g_autoptr(GHashTable) users = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    for (guint i = 0; i < jobs->len; i++) {
        const JobDemand *job = &g_array_index(jobs, JobDemand, i);
        JobDemand *user = g_hash_table_lookup(users, &job->uid);
        if (!user) {
            user = g_new0(JobDemand, 1);
            g_hash_table_insert(users, (void *)&job->uid, user);
        }
        job_demand_add(user, job);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, users);
    for (const JobDemand *user; g_hash_table_iter_next(&all, NULL, (void **)&user);) {
        double amount = user->during.amounts[strain];
        if (amount > USER_SHARE * verdict->during.amounts[strain] &&
            amount >= USER_RISE * user->before.amounts[strain])
            return TRUE;
    }
    return FALSE;
}

static gboolean is_heavy(const Episode *episode, const Verdict *verdict, Strain strain)
{
    return episode->state != HEALTH_FAILING && verdict->during.amounts[strain] > 0 &&
           verdict->during.calls[strain] * episode->latency_us / SECOND_US >= QUEUE_CALLS;
}

/* Sets the strain too. */
static gboolean blames_load(const Episode *episode, const GArray *jobs, gboolean has_baseline,
                            Verdict *verdict)
{
    const double *calls = verdict->during.calls;
    Strain larger = calls[STRAIN_METADATA] > calls[STRAIN_BYTES] ? STRAIN_METADATA : STRAIN_BYTES;
    for (guint i = 0; i < STRAIN_COUNT; i++) {
        Strain strain = verdict->strain = (larger + i) % STRAIN_COUNT;
        gboolean rose =
            has_baseline && verdict->during.amounts[strain] >= TOTAL_RISE * verdict->before.amounts[strain];
        verdict->heavy |= is_heavy(episode, verdict, strain);
        if (is_heavy(episode, verdict, strain) && (rose || one_user_took_over(jobs, verdict, strain)))
            return TRUE;
    }
    verdict->strain = larger;
    return FALSE;
}

static double rise_of(const JobDemand *job, Strain strain)
{
    return job->during.amounts[strain] - job->before.amounts[strain];
}

static int largest_rise_first(const void *first, const void *second, void *strain)
{
    double a = rise_of(first, *(Strain *)strain), b = rise_of(second, *(Strain *)strain);
    return (a < b) - (a > b);
}

static void keep_culprits(GArray *jobs, Strain strain)
{
    g_array_sort_with_data(jobs, largest_rise_first, &strain);
    double least = CULPRIT_SHARE * rise_of(&g_array_index(jobs, JobDemand, 0), strain);
    guint count = 1;
    while (count < jobs->len && rise_of(&g_array_index(jobs, JobDemand, count), strain) >= least)
        count++;
    g_array_set_size(jobs, count);
}

Verdict *verdict_new(const Episode *episode, const GArray *demands, gboolean has_baseline)
{
    guint troubled = episode->troubled->len, others = episode->fine + episode->unheard;
    Verdict *verdict = g_new0(Verdict, 1);
    verdict->local = are_few(troubled, episode->fine);
    GArray *jobs = verdict->culprits = sum_by_job(demands, verdict->local ? episode->troubled : NULL);
    for (guint i = 0; i < jobs->len; i++) {
        JobDemand *job = &g_array_index(jobs, JobDemand, i);
        job->before = has_baseline ? job->before : (Demand){0};
        demand_add(&verdict->during, &job->during);
        demand_add(&verdict->before, &job->before);
        verdict->estimated |= job->estimated;
    }
    if (blames_load(episode, jobs, has_baseline, verdict)) {
        /* Calls that a hung mount answers may have come from the nodes' caches. */
        verdict->cause = CAUSE_LOAD;
        verdict->certain = has_baseline && episode->state == HEALTH_SLOW;
        keep_culprits(jobs, verdict->strain);
        return verdict;
    }
    g_array_set_size(jobs, 0);
    verdict->cause = verdict->local ? CAUSE_NODE : are_few(troubled, others) ? CAUSE_UNCLEAR : CAUSE_STORAGE;
    gboolean widespread = verdict->cause == CAUSE_STORAGE && troubled > 1 && troubled >= others;
    gboolean load_may_hide =
        verdict->heavy ? !has_baseline : verdict->estimated && episode->state == HEALTH_SLOW;
    verdict->certain = (verdict->local || widespread) && !load_may_hide;
    return verdict;
}

void verdict_free(Verdict *verdict)
{
    g_array_unref(verdict->culprits);
    g_free(verdict);
}
