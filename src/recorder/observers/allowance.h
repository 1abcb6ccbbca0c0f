/* The rules of the overhead budget: how closely a job is counted, and when the whole node is not. */
#pragma once

#include "capture/bpf/file_counter.h"

typedef enum {
    DETAIL_EXACT,
    DETAIL_MOUNTS,
    DETAIL_SLICES,
    DETAIL_THIN_SLICES,
    DETAIL_COUNT,
} Detail;

/* One job's, since the last time. */
typedef struct {
    gint64 elapsed_us;
    gint64 watched_us; /* the part of that with the hooks attached; more than 0 */
    gint64 cpu_us;
    gint64 calls;
    gint64 cost_ns;
} Spending;

typedef struct {
    Detail detail;
    double credit_ns;
    double call_ns[DETAIL_COUNT]; /* what a call cost when it was last counted so */
    int calm_rounds;
} Allowance;

/* All jobs' together. Zeros are a node with its hooks attached. */
typedef struct {
    int period; /* the hooks are attached for one second in so many; 0 for always */
    double debt_ns;
    double allowed_ns, spent_ns, unbroken_ns; /* in this round; the last is as if they had always been */
    gboolean has_offender;                    /* that cannot be counted any more cheaply */
} NodeAllowance;

Allowance allowance_new(void);
CountingPlan allowance_plan(const Allowance *allowance);

/* `share` is of the job's CPU time, such as 0.02. Adds to the node's round. */
void allowance_spend(Allowance *allowance, const Spending *spending, double share, NodeAllowance *node);

/* After every job's allowance_spend. */
void allowance_end_round(NodeAllowance *node);

/* "2%", "0.5%", or "none", which gives 0. */
gboolean allowance_parse_share(const char *text, double *share);
