/* Tasks of one step, or else nodes, of which some had far more work than the rest. */
#include <math.h>

#include "insight/waste/audit.h"

/* A smaller part of the job's core time is not worth balancing. */
#define LEAST_PART 0.1

typedef struct {
    const char *node;
    gint64 task;
    double work_us;
} Worker;

typedef struct {
    const char *step; /* NULL for the nodes */
    double count, work_us;
    Worker most, least;
} Team;

static void team_add(Team *team, Worker worker)
{
    if (team->count == 0 || worker.work_us > team->most.work_us)
        team->most = worker;
    if (team->count == 0 || worker.work_us < team->least.work_us)
        team->least = worker;
    team->count++;
    team->work_us += worker.work_us;
}

/* How long the others were without work while the busiest had some; 0 if the team is balanced enough. */
static double team_idle_us(const Audit *audit, const Team *team)
{
    double held_us = team->count * team->most.work_us;
    gboolean uneven = 100 * team->work_us < (double)audit->thresholds->imbalanced_percent * held_us;
    return uneven ? held_us - team->work_us : 0;
}

/* Teams by step, from the last sample of each task. */
static GHashTable *gather_steps(const Audit *audit)
{
    GHashTable *steps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const RecordBatch *samples = audit->job->samples;
    for (guint i = 0; i < samples->len; i++) {
        const SampleRecord *sample = samples->pdata[i];
        if (!sample->step || sample->task == UNKNOWN || sample->values[METRIC_CPU_US] == UNKNOWN ||
            (i + 1 < samples->len && samples_share_series(sample, samples->pdata[i + 1])))
            continue;
        const NodeUse *node = audit_node(audit, sample->head.node);
        if (!node || node->idle)
            continue;
        Team *team = g_hash_table_lookup(steps, sample->step);
        if (!team) {
            team = g_new(Team, 1);
            *team = (Team){sample->step};
            g_hash_table_insert(steps, sample->step, team);
        }
        gint64 work_us = known_sum(sample->values[METRIC_CPU_US], sample->values[METRIC_CPU_WAIT_US]);
        team_add(team, (Worker){node->name, sample->task, (double)work_us});
    }
    return steps;
}

/* Returns the idle time of all uneven steps, and gives the worst. */
static double weigh_steps(const Audit *audit, Team *worst)
{
    static const char *const losses[] = {"tasks-unknown", "journal-full",  "journal-unwritten",
                                         "samples-cut",   "sink-rejected", NULL};
    if (audit_has_gap(audit, losses))
        return 0;
    g_autoptr(GHashTable) steps = gather_steps(audit);
    double idle_us = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, steps);
    for (const Team *team; g_hash_table_iter_next(&all, NULL, (void **)&team);) {
        idle_us += team_idle_us(audit, team);
        if (team_idle_us(audit, team) > team_idle_us(audit, worst))
            *worst = *team;
    }
    return idle_us;
}

static double weigh_nodes(const Audit *audit, Team *team)
{
    *team = (Team){0};
    for (guint i = 0; i < audit->nodes->len; i++) {
        const NodeUse *node = &g_array_index(audit->nodes, NodeUse, i);
        if (!node->idle)
            team_add(team, (Worker){node->name, UNKNOWN, node->cpu_us + node->wait_us});
    }
    return fmod((double)audit->state->cpus, audit->node_count) == 0 ? team_idle_us(audit, team) : 0;
}

/* Workers may have had unequal shares of the CPUs. Then the job has not been idle for as long as they seem.
 */
static gboolean matters(const Audit *audit, double idle_us)
{
    return idle_us > 0 && idle_us >= (double)audit->thresholds->least_core_us &&
           idle_us >= LEAST_PART * audit->held_us && idle_us / 2 <= audit->held_us - audit->demand_us;
}

static const char *say_worker(const Audit *audit, const Worker *worker)
{
    return worker->task == UNKNOWN
               ? worker->node
               : say(audit, "task %" G_GINT64_FORMAT " on %s", worker->task, worker->node);
}

void examine_balance(Audit *audit)
{
    /* A task's CPU time says nothing of its work on a GPU. */
    if (!audit->whole || audit->state->gpus > 0)
        return;
    Team team = {0};
    double idle_us = weigh_steps(audit, &team);
    if (!matters(audit, idle_us))
        idle_us = weigh_nodes(audit, &team);
    if (!matters(audit, idle_us))
        return;

    Finding *finding = findings_add(audit->findings, CODE_IMBALANCED);
    double mean_us = team.work_us / team.count;
    finding->summary =
        g_strdup_printf("The busiest of %s had %.1f times the work of their average.",
                        team.step ? say(audit, "the %.0f tasks of step %s", team.count, team.step)
                                  : say(audit, "%.0f nodes", team.count),
                        team.most.work_us / mean_us);
    finding->evidence =
        g_strdup_printf("Their work ranged from %s of CPU time (%s) to %s (%s).",
                        say_duration(audit, team.least.work_us), say_worker(audit, &team.least),
                        say_duration(audit, team.most.work_us), say_worker(audit, &team.most));
    finding->advice =
        g_strdup_printf("Share the work out evenly, which would give each %s, or hand it out in "
                        "smaller pieces.",
                        say_duration(audit, mean_us));
    finding->node = g_strdup(team.most.node);
    audit_claim(audit, finding, fmin(idle_us, audit->held_us - audit->demand_us));
    if (audit_fit_cpus(audit))
        g_ptr_array_add(audit->resizing, finding);
}
