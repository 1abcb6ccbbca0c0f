/* Roll-ups: the sums over finished jobs of one day and cohort that ran the same programs. docs/store.md
 * describes them. */
#pragma once

#include "store/shares.h"
#include "store/sqlite/private.h"

/* A roll-up's members are, for each program, a varint for each Topic: its row of programs, and then the ids
 * of its lists, with 0 for one that is empty. */
typedef struct {
    gint64 ids[TOPIC_COUNT];
} Member;

/* Replaces the content of `members`, an array of Member. */
void members_read(Database *database, sqlite3_stmt *query, int column, GArray *members);

/* Adds the packed shares in that column to `sums`. */
void shares_read(Database *database, sqlite3_stmt *query, int column, GArray *sums);

/* The row of programs for that path and package. */
gint64 programs_put(Database *database, const UsesRecord *uses);

/* Keeps the shares of a finished job that is about to be removed, so that no report changes. */
void rollups_detach(Database *database, gint64 job);

/* Brings the roll-ups up to date with jobs that have changed or gone. `jobs` has no repeats. */
void rollups_update(Database *database, const GArray *jobs);
