/* The jobs that ClickHouse names for a list, page by page. For walk.c. */
#pragma once

#include "store/clickhouse/used.h"

enum {
    LARGEST_PAGE = 20000, /* of candidates */
    SPARE = 16,           /* candidates beyond the limit, since some are outdated */
};

typedef struct {
    JobCursor place;
    GPtrArray *sources; /* the ids whose submission it may have */
} Candidate;

typedef struct {
    House *house;
    const Walk *walk;
    GString *condition;
    JobFilter filter;  /* with the limit that is left */
    JobCursor reached; /* the last candidate so far */
    gboolean has_asked, is_over;
    guint page;
    gint64 sifted;  /* candidates whose scripts were searched in vain */
    gint64 scripts; /* in the whole store: 0 until that matters, and UNKNOWN once all were searched */
    UsedTest *used; /* may be NULL */
    char *narrowed; /* its condition for the months that were counted, once one page was not enough */
} Walking;

/* How many candidates were queued in an hour. */
typedef struct {
    gint64 hour, count;
} Hour;

JobCursor cursor_copy(const JobCursor *cursor);

/* An array of Hour, the latest first, for those that are left in these months. */
GArray *candidates_count(Walking *work, gint64 first_month, gint64 last_month);

/* The next page, as an array of Candidate. Takes the hours that it has exhausted out of `hours`. */
GArray *candidates_read(Walking *work, GArray *hours);

GPtrArray *candidates_ids(const Candidate *candidates, guint count, gboolean with_lenders);

/* Takes out those whose scripts cannot hold the walk's text. Returns whether it has also narrowed the
 * condition, so that the hours should be counted again. */
gboolean candidates_sift_by_script(Walking *work, GArray *candidates);
