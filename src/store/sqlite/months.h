/* Months: the sums over one uid's roll-ups of a calendar month, for reports that need nothing but programs.
 * A month that has roll-ups is either in `months` or listed in `open_months`, and never in both. */
#pragma once

#include "store/sqlite/counter.h"
#include "store/sqlite/sweep.h"

/* Joins the roll-ups of a row `o` of open_months. */
#define OF_OPEN_MONTH                                                                                        \
    "rollups INDEXED BY rollups_by_uid WHERE uid IS o.owner AND day >= o.first_day AND day < o.end_day"

/* Call it before a roll-up changes or goes. */
void months_open(Database *database, gint64 rollup);

/* The same, as a sweep's `change`. */
void months_open_swept(Sweeper *sweeper, gint64 rollup);

/* Sums the months that are open. */
void months_close(Sweeper *sweeper);

/* Whether months hold all that the question needs. */
gboolean months_can_answer(const ReportQuestion *question);

/* Adds up a query's rows, which have COHORT_COLUMNS and then `sets`. */
void months_count(Database *database, sqlite3_stmt *query, Counter *counter, Tally *tally);
