#include "store/open_stays.h"

#include "store/sqlite/private.h"

RecordBatch *sqlite_pick_open_stays(Store *store, StayTest *wanted, void *context, GError **error)
{
    g_autoptr(RecordBatch) totals = record_batch_new();
    store_begin(store, STORE_READ);
    sqlite3_stmt *query = table_select(
        store->database, TABLE_NODE_TOTALS,
        "WHERE t.id IN (SELECT (SELECT n.id FROM node_totals n WHERE n.stay = o.id"
        "  ORDER BY n.time_us DESC, n.run DESC LIMIT 1)"
        " FROM stays o WHERE o.ended_us IS NULL AND o.node NOT GLOB '" IMPORTED_NODE_PREFIX "*')",
        NO_VALUES);
    while (database_next(store->database, query)) {
        auto_record NodeTotalsRecord *latest = table_record(TABLE_NODE_TOTALS, query);
        if (!wanted || wanted(context, latest))
            g_ptr_array_add(totals, g_steal_pointer(&latest));
    }
    return database_end(store->database, error) ? g_steal_pointer(&totals) : NULL;
}
