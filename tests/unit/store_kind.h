/* The kind of store that a test runs on. $JOBTRAIL_TEST_STORE names a file with the keys of [store], and each
 * store is then a new database there. Without it they are SQLite files. */
#pragma once

#include "unit.h"

#include "store/store.h"

gboolean on_sqlite(void);

/* For a list of tests: one that is about SQLite's file or tables. */
#define SQLITE_TEST(...) (on_sqlite() ? (struct CMUnitTest)__VA_ARGS__ : (struct CMUnitTest){0})

/* Every batch takes several requests to ClickHouse, so long loops are cut to their first turns there. */
#define TURNS(on_file, on_server) (on_sqlite() ? (on_file) : (on_server))

/* A new store in a scratch directory, which store_open opens again. store_drop removes what is outside that.
 */
Store *store_create(const char *directory);
void store_drop(Store *store);

/* The same on ClickHouse, with the keys in that file. */
Store *store_create_with(const char *directory, const char *keys_path);

/* The first number that the SQL gives, for a store on ClickHouse. */
gint64 store_server_query(Store *store, const char *sql);
