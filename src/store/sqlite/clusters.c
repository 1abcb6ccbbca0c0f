#include "store/clusters.h"

#include "store/sqlite/private.h"

/* The last row is read again, since a row that was removed gives its id to the next. */
gboolean sqlite_note_clusters(Store *store, gint64 *mark, GHashTable *clusters, GError **error)
{
    Database *database = store->database;
    store_begin(store, STORE_READ);
    gint64 last = database_run(database, "SELECT coalesce(max(id), 0) FROM jobs", NO_VALUES);
    sqlite3_stmt *query = database_query(
        database, "SELECT DISTINCT cluster FROM jobs NOT INDEXED WHERE id >= ? AND cluster IS NOT NULL",
        VALUES(NUMBER(MIN(*mark, last))));
    while (database_next(database, query))
        g_hash_table_add(clusters, g_strdup(column_text(query, 0)));
    if (!database_end(database, error))
        return FALSE;
    *mark = last;
    return TRUE;
}
