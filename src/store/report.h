/* Questions about the use of software. The store knows raw paths alone, and the asker says what to call them.
 */
#pragma once

#include "record/record.h"

/* Which list comes with an executable. The order is part of the stored format. */
typedef enum {
    TOPIC_PROGRAMS, /* none */
    TOPIC_LIBRARIES,
    TOPIC_MODULES,
    TOPIC_PACKAGES,  /* as in record/program.h */
    TOPIC_COMPILERS, /* of the link records of its build ids that the viewer may see; "" if one names none */
    TOPIC_COUNT,
} Topic;

/* One executable, as some job used it. Any member may be NULL. For the link itself, there are only items. */
typedef struct {
    const char *path;
    const char *system_package;
    const char *system_version;
    const char *user; /* this and the next only for a labeller that is `by_owner` */
    const char *account;
    GBytes *items;
} Use;

typedef struct Labeller Labeller;
struct Labeller {
    Topic topic;
    gboolean by_owner;

    /* Adds a GBytes to `labels` for each row that the use counts towards. The store remembers the answer. */
    void (*label)(const Labeller *labeller, const Use *use, GPtrArray *labels);
};

/* In UTC. Weeks start on Monday. */
typedef enum {
    PERIOD_WHOLE,
    PERIOD_DAY,
    PERIOD_WEEK,
    PERIOD_MONTH,
} Period;

typedef enum {
    BY_CLUSTER = 1 << 0,
    BY_USER = 1 << 1,
    BY_ACCOUNT = 1 << 2,
    BY_PARTITION = 1 << 3,
    BY_SIZE = 1 << 4,
    BY_NODES = 1 << 5, /* not for findings */
} Grouping;

/* What some jobs have in common. NULL and UNKNOWN are unknown, or not asked about. */
typedef struct {
    const char *cluster;
    gint64 uid;
    const char *user;
    const char *account;
    const char *partition;
    gint64 size;  /* the least power of 4 that is not below their number of CPUs */
    gint64 nodes; /* the same, of their nodes */
} Cohort;

#define COHORT_ANY ((Cohort){.uid = UNKNOWN, .size = UNKNOWN, .nodes = UNKNOWN})

static inline gboolean cohort_equal(const Cohort *a, const Cohort *b)
{
    return a->uid == b->uid && a->size == b->size && a->nodes == b->nodes &&
           g_strcmp0(a->cluster, b->cluster) == 0 && g_strcmp0(a->user, b->user) == 0 &&
           g_strcmp0(a->account, b->account) == 0 && g_strcmp0(a->partition, b->partition) == 0;
}

/* Takes the terms of a report's sums: jobs of one period and cohort that ran the same programs, and then the
 * share of each label of each program. */
typedef struct Witness Witness;
struct Witness {
    void (*begin)(Witness *witness, const Cohort *cohort, gint64 last_us, gint64 jobs);
    void (*share)(Witness *witness, GBytes *label, gint64 cpu_ms, gint64 core_ms);
};

/* A job counts at one time: its end, or the latest that is known of it. */
typedef struct {
    const Labeller *labeller;
    Cohort only;     /* its size and nodes are ignored */
    gint64 since_us; /* from this time on, and before the next; UNKNOWN for no bound */
    gint64 until_us;
    Period period;
    Grouping by;
    Witness *witness; /* with one, nothing is added up, and the report has no rows */
} ReportQuestion;

typedef struct {
    GBytes *label;
    gint64 period_us; /* its start; UNKNOWN for PERIOD_WHOLE */
    Cohort cohort;
    gint64 jobs;
    gint64 users;
    gint64 links;   /* for TOPIC_COMPILERS, whose users include the builders */
    gint64 cpu_ms;  /* used */
    gint64 core_ms; /* allocated */
    gint64 last_us; /* the time of the latest job or link */
} ReportRow;

typedef struct {
    GArray *rows; /* ReportRow: by period, by cohort, the most CPU time first, and by label */
    GStringChunk *texts;
} Report;

void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)
