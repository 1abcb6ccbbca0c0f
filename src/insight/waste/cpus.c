/* More CPUs than the job had work for, or fewer. Time in which it was ready to run counts as work, so that a
 * job which others kept from its CPUs is not called idle. */
#include <math.h>

#include "base/clock.h"
#include "insight/waste/audit.h"

/* What helper threads and the timing of samples add to a whole number of CPUs. */
#define STRAY_CPUS 0.25

/* Phases are known if no two samples are further apart than both of these. */
#define FINE_STRETCH_US (2 * MINUTE_US)
#define FINE_STRETCH_OF_RUN 0.05

static double count_working_nodes(const Audit *audit)
{
    double count = audit->node_count;
    for (guint i = 0; i < audit->nodes->len; i++)
        count -= g_array_index(audit->nodes, NodeUse, i).idle;
    return count;
}

static const char *say_where(const Audit *audit)
{
    return count_working_nodes(audit) < audit->node_count ? " on the nodes that it used" : "";
}

/* The busiest phase on any node; NAN if the samples are too few to tell. */
static double find_peak_cpus(const Audit *audit)
{
    double peak = 0;
    for (guint i = 0; i < audit->nodes->len; i++) {
        const NodeUse *node = &g_array_index(audit->nodes, NodeUse, i);
        if (!node->idle && node->stretch_us > fmax(FINE_STRETCH_US, FINE_STRETCH_OF_RUN * audit->run_us))
            return NAN;
        peak = fmax(peak, fmax(node->peak_cpus, (node->cpu_us + node->wait_us) / audit->run_us));
    }
    return audit_has_gap(audit, (const char *[]){"journal-full", "journal-unwritten", NULL}) ? NAN : peak;
}

/* The script's own figure where the scheduler only rounded it up, since asking for that changes nothing. */
static double count_asked_cpus(const Audit *audit)
{
    gint64 least = audit->directives->least.cpus, had = audit->state->cpus;
    return (double)(least > 0 && least < had && had <= 2 * least && had <= audit->directives->most.cpus
                        ? least
                        : had);
}

gboolean audit_fit_cpus(Audit *audit)
{
    double peak = find_peak_cpus(audit);
    if (!audit->finished || isnan(peak))
        return FALSE;
    double each = fmax(1, ceil(peak - STRAY_CPUS));
    if (each >= count_asked_cpus(audit) / audit->node_count)
        return FALSE;
    audit->fit.cpus = audit_figure(each * count_working_nodes(audit));
    return TRUE;
}

/* The one with the most CPU time on a node. */
static const char *find_main_executable(const Audit *audit)
{
    const ExecutableRecord *heaviest = NULL;
    for (guint i = 0; i < audit->job->executables->len; i++) {
        const ExecutableRecord *executable = audit->job->executables->pdata[i];
        if (executable->usage.cpu_us > (heaviest ? heaviest->usage.cpu_us : 0))
            heaviest = executable;
    }
    return heaviest ? heaviest->path : NULL;
}

/* What is missing from a record only lowers the demand, so this needs no whole one. */
void examine_oversubscription(Audit *audit)
{
    double percent = (double)audit->thresholds->oversubscribed_percent;
    /* Schedulers give times in whole seconds. */
    double surplus_us = audit->demand_us - audit->held_us - (double)audit->state->cpus * SECOND_US;
    if (percent == 0 || audit->held_us == 0 || 100 * audit->demand_us < percent * audit->held_us ||
        surplus_us < (double)audit->thresholds->least_core_us)
        return;
    double wait_us = 0, ready = audit->demand_us / audit->run_us;
    for (guint i = 0; i < audit->nodes->len; i++)
        wait_us += g_array_index(audit->nodes, NodeUse, i).wait_us;
    double nodes = count_working_nodes(audit), had = floor((double)audit->state->cpus / audit->node_count);

    Finding *finding = findings_add(audit->findings, CODE_OVERSUBSCRIBED);
    finding->summary = g_strdup_printf(
        "The job ran %.1f busy threads on average, and had %s%s.", ready,
        say_count(audit, (double)audit->state->cpus * nodes / audit->node_count, "CPU"), say_where(audit));
    finding->evidence = g_strdup_printf(
        "In %s its threads used %s of CPU time%s.", say_duration(audit, audit->run_us),
        say_duration(audit, audit->demand_us - wait_us),
        wait_us > 0 ? say(audit, " and waited %s for a CPU", say_duration(audit, wait_us)) : "");
    finding->advice =
        g_strdup_printf("Keep processes times threads to %.0f on each node; OMP_NUM_THREADS sets "
                        "the threads of most libraries.",
                        fmax(1, had));
    finding->executable = g_strdup(find_main_executable(audit));
    if (nodes < audit->node_count) {
        /* The idle nodes are needed: the work was not spread over them. */
        audit->fit.nodes = UNKNOWN;
        g_ptr_array_set_size(audit->resizing, 0);
    } else if (audit->finished && audit->whole) {
        audit->fit.cpus = audit_figure(fmax(had + 1, ceil(ready / nodes - STRAY_CPUS)) * nodes);
        g_ptr_array_add(audit->resizing, finding);
    }
}

static const char *advise(const Audit *audit, gboolean fitted, double peak)
{
    if (fitted)
        return "More CPUs help only a program that is told to use them.";
    if (isnan(peak) || !audit->finished)
        return "Check that the program is told to use its CPUs. The record does not show how many it needs.";
    if (peak < 1 - STRAY_CPUS)
        return "Find out what it waits for, such as storage or the network.";
    return "It needs its CPUs only for a while: run its other phases as a smaller job.";
}

void examine_idle_cpus(Audit *audit)
{
    double idle_us = audit->held_us - audit->demand_us, nodes = count_working_nodes(audit);
    double cpus = (double)audit->state->cpus * nodes / audit->node_count;
    /* One CPU is the least that a job can ask for. */
    if (!audit->whole || count_asked_cpus(audit) <= 1 || cpus <= 1 ||
        100 * audit->demand_us >= (double)audit->thresholds->idle_cpus_percent * audit->held_us ||
        idle_us < (double)audit->thresholds->least_core_us)
        return;
    double peak = find_peak_cpus(audit);
    gboolean fitted = audit_fit_cpus(audit);

    Finding *finding = findings_add(audit->findings, CODE_IDLE_CPUS);
    finding->summary = g_strdup_printf("The job kept %.1f of its %.0f CPUs%s busy on average.",
                                       audit->demand_us / audit->run_us, cpus, say_where(audit));
    finding->evidence = g_strdup_printf(
        "It had work for %s of the %s of CPU time that it held%s.", say_duration(audit, audit->demand_us),
        say_duration(audit, cpus * audit->run_us),
        isnan(peak) ? "" : say(audit, ", and for at most %.1f CPUs%s", peak, nodes > 1 ? " on a node" : ""));
    finding->advice = g_strdup(advise(audit, fitted, peak));
    finding->executable = g_strdup(find_main_executable(audit));
    audit_claim(audit, finding, idle_us);
    if (fitted)
        g_ptr_array_add(audit->resizing, finding);
}
