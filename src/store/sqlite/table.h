/* Records as rows. A table has a column for each field in record/schema.h, so a new field needs only a
 * migration step that adds its column. */
#pragma once

#include "store/sqlite/database.h"

/* The extra columns of each, whose values are passed as `extras`, are on the right. */
typedef enum {
    TABLE_STATES,
    TABLE_GAPS,
    TABLE_NODE_TOTALS,  /* stay, which stands for the head */
    TABLE_EXECUTABLES,  /* stay */
    TABLE_PROCESSES,    /* stay */
    TABLE_ENVIRONMENTS, /* stay, base */
    TABLE_USES,         /* stay */
    TABLE_PACKAGES,     /* stay */
    TABLE_LINKS,
    TABLE_FILES,        /* stay */
    TABLE_MOUNTS,       /* stay */
    TABLE_FAILED_CALLS, /* stay */
    TABLE_MOUNT_HEALTH,
    TABLE_GPUS,          /* stay */
    TABLE_ERROR_OUTPUTS, /* stay */
    TABLE_JOBS,          /* JobColumn */
    TABLE_COUNT,
} Table;

typedef enum {
    JOB_GENERATION, /* counts the jobs that had this id */
    JOB_ATTEMPTS,
    JOB_BEGAN_US, /* when the generation was first queued */
    JOB_QUEUED_US,
    JOB_LEFT_US, /* when it left the queue; G_MAXINT64 while it is there */
    JOB_SUBMISSION,
    JOB_COLUMN_COUNT,
} JobColumn;

/* TABLE_COUNT for a kind that has none. */
Table table_of_kind(RecordKind kind);

/* Whether a field, given by its place in the schema, is part of the key. */
gboolean table_has_key(Table table, int field);

/* Starts a query. In `clauses`, the table is `t`, and the stay of one that has them is `s`. */
sqlite3_stmt *table_select(Database *database, Table table, const char *clauses, Values values);

/* From the current row of such a query. */
void *table_record(Table table, sqlite3_stmt *query);
gint64 table_row(Table table, sqlite3_stmt *query);
gint64 table_extra(Table table, sqlite3_stmt *query, int index);

/* Adds every record that such a query gives. */
void table_read_all(Database *database, Table table, const char *clauses, Values values, RecordBatch *batch);

/* A query that stands on the row with the record's key, or NULL if there is none. */
sqlite3_stmt *table_find(Database *database, Table table, const void *record, Values extras);

/* Replaces the row, or adds one if that is UNKNOWN. Returns its id. */
gint64 table_write(Database *database, Table table, gint64 row, const void *record, Values extras);

/* Writes the record unless the one with its key outranks it. Returns whether it did. */
gboolean table_put(Database *database, Table table, const void *record, Values extras);

/* The same for running totals: quicker where the key has an older row, and slower where it has none. */
gboolean table_advance(Database *database, Table table, const void *record, Values extras);

/* The quick half of that: it writes only over an older row. */
gboolean table_renew(Database *database, Table table, const void *record, Values extras);
