/* What the examiners of waste share: the job's use of each node, and the request that would have fitted.
 * Figures are doubles, since a record may hold any number. */
#pragma once

#include "insight/finding.h"
#include "scheduler/dialect.h"

typedef struct {
    const char *name;
    double cpu_us;
    double wait_us;    /* ready to run without a CPU; 0 if that is not known */
    double peak_cpus;  /* running or ready, in its busiest stretch */
    double stretch_us; /* the longest between two samples */
    gint64 peak_memory_bytes, peak_virtual_bytes, memory_limit_bytes;
    gint64 unused_gpus; /* known to have done nothing */
    gboolean ended;
    gboolean idle;
} NodeUse;

typedef struct {
    const Job *job;
    const JobStateRecord *state;
    const Thresholds *thresholds;
    const Directives *directives;
    Findings *findings;

    double run_us;     /* so far */
    double node_count; /* as granted */
    gboolean ended;
    gboolean finished; /* it did all its work, so what it used is what it needs */
    gboolean whole;    /* every node reported all of its CPU time, to the end */
    GArray *nodes;     /* NodeUse of those that reported, by name */

    double held_us;      /* core time, less what findings have claimed */
    double demand_us;    /* the part of that in which it ran or was ready to */
    Wish fit;            /* known where a finding has changed it */
    GPtrArray *resizing; /* the findings whose request is the size in `fit` */
    GPtrArray *phrases;
} Audit;

/* Fills in `nodes` and `whole`. */
void audit_measure_nodes(Audit *audit);

NodeUse *audit_node(const Audit *audit, const char *name);

/* `causes` is NULL-terminated. */
gboolean audit_has_gap(const Audit *audit, const char *const *causes);

gboolean samples_share_series(const SampleRecord *a, const SampleRecord *b);

/* Moves that much of the core time to the finding, so that no later one counts it. */
void audit_claim(Audit *audit, Finding *finding, double idle_us);

/* Sets `fit` to the CPUs of the job's busiest phase, if that is known and they are fewer than it had. */
gboolean audit_fit_cpus(Audit *audit);

/* Gives the finding the request for `wish`, and ends its advice with that. */
void audit_suggest(const Audit *audit, Finding *finding, const Wish *wish);

/* Rounded, and within the range of a record's figures. */
gint64 audit_figure(double value);

/* Text that lasts as long as the audit. */
const char *say(const Audit *audit, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *say_size(const Audit *audit, double bytes);
const char *say_duration(const Audit *audit, double duration_us);
const char *say_count(const Audit *audit, double count, const char *noun); /* "1 CPU", "4 CPUs" */

/* In the order in which they run. Each takes what the earlier ones have left. */
void examine_gpus(Audit *audit);
void examine_idle_nodes(Audit *audit);
void examine_oversubscription(Audit *audit);
void examine_balance(Audit *audit);
void examine_idle_cpus(Audit *audit);
void examine_memory(Audit *audit);
void examine_time(Audit *audit);
void examine_storage(Audit *audit);
