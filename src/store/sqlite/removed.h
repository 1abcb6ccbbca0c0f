/* Whole jobs that were taken out, and the gaps for parts that were. */
#pragma once

#include "store/sqlite/sweep.h"

/* uid_named of record/claim.h, in SQL. */
#define NAMED_UID(column) "max(" column ", -2 - " column ")"

/* Takes out the job of that row with all its attempts, and remembers its id and time. Its links and its part
 * in the reports stay. */
void removed_add(Sweeper *sweeper, gint64 job);

/* Takes out all the rows that name the stay by its id. */
void removed_clear_stay(Database *database, gint64 stay);

/* The batch without the records of such jobs, borrowing the others; NULL if it has none. */
RecordBatch *removed_sift(Database *database, const RecordBatch *batch);

/* Adds a gap for each kind of data that the job has lost to retention. */
void removed_load_gaps(Database *database, gint64 job, RecordBatch *batch);
