/* Samples as people read them: counters turned into rates, and thinned where there are too many. */
#pragma once

#include "api/figures.h"
#include "api/question.h"

typedef struct {
    const char *node;
    const char *step;
    gint64 task;
    const char *subject;
    gboolean follows; /* the reading before it is of the same stay and series */
    gint64 since_us;  /* the previous sample's time, or when the counters were 0, or UNKNOWN */
    gint64 time_us;
    gint64 samples;               /* how many it stands for. Rates are their mean, and the rest is the last */
    gint64 totals[METRIC_COUNT];  /* as in the sample */
    double figures[FIGURE_COUNT]; /* NAN where unknown */
} Reading;

typedef struct {
    gint64 source;
    GArray *rows; /* Reading, by node, stay, series and time */
    GStringChunk *names;
    guint figures[FIGURE_COUNT]; /* those that were asked for and that the source has. The rest are NAN */
    guint figure_count;
    gint64 most;
    gint64 every_us;          /* a series has one row in each such span of time; 0 keeps all */
    gint64 first_us, last_us; /* of the whole job's samples on those nodes; UNKNOWN if tasks were asked for */
} Readings;

#define READINGS_PARAMETERS                                                                                  \
    JOB_PARAMETERS, "node", "step", "task", "source", "subject", "since", "until", "every"

/* At most `most` rows of the series that the request names. If it names none, they are the whole job's.
 * `wanted` has a flag for each figure, or is NULL for all. */
Readings *readings_new(const Request *request, gint64 most, const gboolean *wanted, GError **error);
void readings_free(Readings *readings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Readings, readings_free)

/* Says whose figures a source has: the job's, or the whole node's. */
void readings_put_cover(json_t *object, gint64 source);
