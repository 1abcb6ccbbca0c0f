/* Adds up the rows of a report. */
#pragma once

#include "store/shares.h"

typedef struct Tally Tally;

Tally *tally_new(const ReportQuestion *question);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* The labels of a use, without repeats, in a form for tally_share. Unref it. */
GPtrArray *tally_label(Tally *tally, const Use *use);

/* The first of those, or NULL if there is none. */
GBytes *tally_first_label(const GPtrArray *labels);

/* Starts on jobs that ran the same programs, or on links. All are of one period, and `last_us` is the latest.
 */
void tally_begin(Tally *tally, const Cohort *cohort, gint64 last_us, gint64 jobs, gint64 links);

/* Takes one of those programs. The jobs count once for a label, however many of their programs have it. */
void tally_share(Tally *tally, const GPtrArray *labels, Share share);

/* Call it once. */
Report *tally_finish(Tally *tally);
