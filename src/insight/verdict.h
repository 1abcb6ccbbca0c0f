/* Why a mount was slow, hung or failing. */
#pragma once

#include "insight/health.h"

typedef enum {
    STRAIN_BYTES,
    STRAIN_METADATA,
    STRAIN_COUNT,
} Strain;

/* What was done in a second. */
typedef struct {
    double amounts[STRAIN_COUNT]; /* bytes, and metadata calls */
    double calls[STRAIN_COUNT];   /* that did so */
} Demand;

/* One job's on one node. A job's are next to each other. */
typedef struct {
    void *job; /* the caller's */
    gint64 uid;
    const char *node;
    Demand during; /* in the episode */
    Demand before; /* while the mount was well */
    gboolean estimated;
} JobDemand;

typedef enum {
    CAUSE_UNCLEAR,
    CAUSE_LOAD,
    CAUSE_NODE,
    CAUSE_STORAGE,
} Cause;

extern const char *const cause_names[];

typedef struct {
    Cause cause;
    gboolean certain;   /* nothing that is known speaks for another cause, and nothing needed is missing */
    gboolean local;     /* the trouble is on a few nodes alone, and only their demand was weighed */
    gboolean heavy;     /* the demand could fill a queue, whether or not it is to blame */
    gboolean estimated; /* some of the demand is */
    Strain strain;      /* the kind that is to blame, or else the larger */
    Demand during, before;
    GArray *culprits; /* JobDemand without a node, the largest rise first; only for CAUSE_LOAD */
} Verdict;

/* Without `has_baseline`, the episode began too long ago for the demand before it to be known. */
Verdict *verdict_new(const Episode *episode, const GArray *demands, gboolean has_baseline);
void verdict_free(Verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdict, verdict_free)
