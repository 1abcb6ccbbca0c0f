/* All that the reports on software add up, by day and cohort, with every text replaced by a number. */
#pragma once

#include "api/question.h"
#include "api/rollups/numbering.h"
#include "store/shares.h"

/* What a program is counted under. */
typedef enum {
    FACET_VERSIONS,
    FACET_MODULES,
    FACET_LIBRARIES,
    FACET_LIBRARY_MODULES,
    FACET_PACKAGES,
    FACET_COUNT,
} Facet;

typedef enum {
    TRAIT_PERSON, /* a uid, and a name after it if it is UNKNOWN; 0 is nobody */
    TRAIT_USER,
    TRAIT_CLUSTER,
    TRAIT_ACCOUNT,
    TRAIT_PARTITION,
    TRAIT_SIZE,
    TRAIT_NODES,
    TRAIT_COUNT,
} Trait;

/* One program of some jobs. */
typedef struct {
    guint32 sets[FACET_COUNT];
    Share share;
} Part;

/* Jobs of one day and cohort that ran the same programs. */
typedef struct {
    guint32 cohort;
    guint32 first_part;
    guint32 parts;
    guint32 next; /* gather.c's */
    gint64 last_us;
    gint64 jobs;
} Term;

typedef struct {
    Numbering labels[FACET_COUNT];
    Numbering sets[FACET_COUNT];   /* rising guint32s of labels; 0 is the empty one */
    Numbering traits[TRAIT_COUNT]; /* texts, or a gint64 for a uid, a size or nodes */
    Numbering cohorts;             /* a guint32 for each trait */
    GArray *terms;
    GArray *parts;
} Gathered;

Gathered *gather(const Request *request, ReportQuestion question, GError **error);
void gathered_free(Gathered *gathered);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gathered, gathered_free)
