/* The findings of many jobs. The store keeps each ended job's as a few figures, which an assessor works out,
 * and knows codes only as numbers below MOST_CODES. docs/findings.md has the rules. */
#pragma once

#include "store/store.h"

enum {
    MOST_CODES = 63
};

/* Held and not used. */
typedef struct {
    gint64 core_ms;
    gint64 gpu_ms;
} Waste;

/* Starts as ASSESSMENT_INIT, and owns its texts. */
typedef struct {
    gint64 codes;   /* 1 << code for each */
    gint64 failure; /* the code of its root cause; UNKNOWN unless the job failed */
    gint64 waste;   /* the code of its first waste; UNKNOWN if it has none */
    char *node;     /* this and the next are what it counts for; either may be NULL */
    char *executable;
    Waste wasted; /* the sum of the next */
    Waste wasted_by[MOST_CODES];
} Assessment;

#define ASSESSMENT_INIT                                                                                      \
    {                                                                                                        \
        .failure = UNKNOWN, .waste = UNKNOWN                                                                 \
    }

typedef struct {
    /* Differs wherever the same records could give other findings. */
    gint64 fingerprint;

    /* It may ask the store about that job. During the call the selector leads to it, even if a later job has
     * the same id, and the health of mounts is that of its nodes alone. */
    gboolean (*assess)(Store *store, const JobSelector *selector, Assessment *assessment, GError **error);
} Assessor;

/* A job has settled once it has not changed for a moment, or for longer if one of its nodes has more to say.
 */
#define SETTLING_US G_TIME_SPAN_SECOND
#define LONG_SETTLING_US (30 * G_TIME_SPAN_SECOND)

typedef enum {
    ASSESS_SETTLED, /* jobs whose records have stopped changing, then those with another fingerprint */
    ASSESS_CHANGED, /* all whose records have changed, however lately */
    ASSESS_ALL,     /* those, then those with another fingerprint */
} AssessScope;

/* Takes one step, which holds up other writers only to write its results. A job that cannot be assessed is
 * logged and passed over. Sets `more` if another step would find work now. */
gboolean store_assess(Store *store, const Assessor *assessor, AssessScope scope, gboolean *more,
                      GError **error);

/* As store_apply, for a batch of whole jobs from the past. Where that saves work it assesses them at once,
 * and it leaves the others to store_assess. */
gboolean store_apply_past(Store *store, const RecordBatch *batch, const Assessor *assessor, GError **error);

/* Takes steps until there is no more work, or that much time has passed. UNKNOWN is no limit. */
gboolean store_assess_for(Store *store, const Assessor *assessor, AssessScope scope, gint64 most_us,
                          GError **error);

typedef struct {
    ReportQuestion jobs; /* with a labeller of TOPIC_PROGRAMS, rows are by the label of a job's executable */
    gboolean by_node;
    gboolean by_code; /* a job then counts in a row for each of its codes */
    gint64 most_rows; /* more fail with ERROR_INVALID; 0 for no limit */
} FindingsQuestion;

/* In a row of one code, only what that code accounts for is failed or wasted. */
typedef struct {
    gint64 period_us; /* this and the next four are UNKNOWN or NULL where they are not asked about */
    Cohort cohort;
    const char *label; /* its first item */
    const char *node;
    gint64 code;

    gint64 jobs;
    gint64 failed_jobs;
    gint64 wasteful_jobs;
    gint64 core_ms; /* allocated; this and the next are UNKNOWN if no job's is known */
    gint64 failed_core_ms;
    Waste wasted;
    guint32 leading[MOST_CODES]; /* for how many jobs each code is the root cause, or the first waste */
} FindingsRow;

typedef struct {
    FindingsRow total;
    GPtrArray *rows; /* in no order */
    gint64 waiting;  /* ended jobs that are not assessed yet, and so in no row */
    GStringChunk *texts;
} FindingsReport;

void findings_report_free(FindingsReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FindingsReport, findings_report_free)

/* Over the ended jobs that the viewer may see, those that have expired included. */
FindingsReport *store_report_findings(Store *store, const Viewer *viewer, const FindingsQuestion *question,
                                      GError **error);
