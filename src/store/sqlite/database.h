/* A connection, with its prepared statements.
 *
 * The first failure is remembered and makes every later call do nothing and find nothing, until database_end
 * reports it and rolls back. So the code in between needs no checks. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "record/record.h"

typedef struct JobRange JobRange;

typedef struct {
    sqlite3 *handle;
    char *path;
    GHashTable *statements; /* by their SQL */
    GError *error;
    gint64 deadline_us;
    guint steps;         /* counts rows, to look at the clock now and then */
    gboolean is_scratch; /* see private.h for this and the next */
    JobRange *range;
} Database;

/* A parameter. UNKNOWN and NULL become SQL's NULL, and come back as they were. */
typedef struct {
    gint64 number;
    const char *text;
    GBytes *bytes;
} Value;

#define NUMBER(value) ((Value){.number = (value)})
#define TEXT(value) ((Value){.number = UNKNOWN, .text = (value)})
#define BYTES(value) ((Value){.number = UNKNOWN, .bytes = (value)})

typedef struct {
    const Value *items;
    gsize count;
} Values;

#define VALUES(...)                                                                                          \
    ((Values){(const Value[]){__VA_ARGS__}, sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value)})
#define NO_VALUES ((Values){NULL, 0})

/* Always returns a Database, which has failed if the file could not be opened. A NULL path is memory. */
Database *database_open(const char *path);
void database_close(Database *database);

/* For how long it waits for another's lock. */
enum {
    DATABASE_PATIENCE_MS = 30000
};
void database_set_patience(Database *database, int patience_ms);

/* As store_set_deadline. */
void database_set_deadline(Database *database, gint64 deadline_us);

/* For long work between statements: FALSE once it has failed, or is past its deadline. */
gboolean database_goes_on(Database *database);

/* Runs statements that have no parameters, without keeping them. */
void database_script(Database *database, const char *sql);

/* Starts a statement, for database_next. The same SQL gives the same statement, so it cannot be nested.
 * Values beyond its last parameter are ignored. */
sqlite3_stmt *database_query(Database *database, const char *sql, Values values);
gboolean database_next(Database *database, sqlite3_stmt *query);

/* Runs a statement, and returns the first column of its first row, or UNKNOWN. */
gint64 database_run(Database *database, const char *sql, Values values);

/* Runs an INSERT, and returns the new row's id. */
gint64 database_insert(Database *database, const char *sql, Values values);

gint64 column_number(sqlite3_stmt *query, int column);
const char *column_text(sqlite3_stmt *query, int column); /* valid until the next row */
GBytes *column_bytes(sqlite3_stmt *query, int column);

/* Sorts an array of rows' ids, and drops repeats and UNKNOWN. */
void ids_make_unique(GArray *ids);

/* Does nothing if it has failed already. */
void database_fail(Database *database, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fails because something that was read makes no sense. */
void database_damaged(Database *database, const char *what);

/* Commits the open transaction, if any. After a failure, rolls it back and hands over the error. */
gboolean database_end(Database *database, GError **error);
