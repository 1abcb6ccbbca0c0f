/* Labels the programs of roll-ups and running jobs, and asks the labeller once for each that is stored. */
#pragma once

#include "store/sqlite/rollups.h"
#include "store/tally.h"

typedef struct Counter Counter;

Counter *counter_new(Database *database, const Viewer *viewer, const Labeller *labeller, Tally *tally);
void counter_free(Counter *counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counter, counter_free)

/* The first six columns of a query, from a table that has them. They last until the next row. The nodes
 * are left unknown. */
#define COHORT_COLUMNS "cluster, uid, user, account, \"partition\", size"
Cohort cohort_read(sqlite3_stmt *query);

/* These give labels as tally_label does. The counter keeps those of a member. */
const GPtrArray *counter_label_member(Counter *counter, const Cohort *cohort, const Member *member);
GPtrArray *counter_label_program(Counter *counter, const Cohort *cohort, const Program *program);
