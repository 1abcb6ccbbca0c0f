#include "store/sqlite/lists.h"

#include "base/compress.h"
#include "base/units.h"
#include "store/sqlite/blobs.h"

static void call_unpack(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    const void *packed = sqlite3_value_blob(values[0]);
    g_autoptr(GBytes) list = decompress_bytes(packed, sqlite3_value_bytes(values[0]), GIB, NULL);
    if (!list) {
        sqlite3_result_error(context, "a list cannot be unpacked", -1);
        sqlite3_result_error_code(context, SQLITE_CORRUPT);
        return;
    }
    gsize size;
    const void *data = g_bytes_get_data(list, &size);
    sqlite3_result_blob64(context, size ? data : "", size, SQLITE_TRANSIENT);
}

/* A scratch store does not last, and compresses no list. */
static void call_pass(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    sqlite3_result_value(context, values[0]);
}

void lists_prepare(Database *database)
{
    sqlite3_create_function(database->handle, "unpack", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                            database->is_scratch ? call_pass : call_unpack, NULL, NULL);
}

gint64 shared_row_take(Database *database, const char *find, Values key, const char *spare)
{
    gint64 id = database_run(database, find, key);
    if (id == UNKNOWN || id > 0)
        return id;
    database_run(database, spare, VALUES(NUMBER(-id)));
    return -id;
}

gint64 lists_put(Database *database, GBytes *list)
{
    if (!list)
        return UNKNOWN;
    if (g_bytes_get_size(list) > GIB) {
        database_fail(database, ERROR_INVALID, "cannot keep a list of over 1 GiB");
        return UNKNOWN;
    }
    g_autoptr(GBytes) digest = blobs_digest(UNKNOWN, list);
    gint64 id = shared_row_take(database, ID_OR_DOOMED " FROM lists WHERE digest = ?", VALUES(BYTES(digest)),
                                "UPDATE lists SET doomed = NULL WHERE id = ?");
    if (id != UNKNOWN)
        return id;
    g_autoptr(GBytes) packed = database->is_scratch
                                   ? g_bytes_ref(list)
                                   : compress_bytes(g_bytes_get_data(list, NULL), g_bytes_get_size(list));
    return database_insert(database, "INSERT INTO lists (digest, data) VALUES (?, ?)",
                           VALUES(BYTES(digest), BYTES(packed)));
}

GBytes *lists_get(Database *database, gint64 id)
{
    sqlite3_stmt *query = database_query(database, "SELECT " LIST_CONTENT("?"), VALUES(NUMBER(id)));
    return database_next(database, query) ? column_bytes(query, 0) : NULL;
}
