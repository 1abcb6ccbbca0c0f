#include "store/open_stays.h"

#include "store/sqlite/private.h"

RecordBatch *store_open_stays(Store *store, GError **error)
{
    g_autoptr(RecordBatch) totals = record_batch_new();
    store_begin(store, STORE_READ);
    table_read_all(store->database, TABLE_NODE_TOTALS,
                   "WHERE t.id IN (SELECT (SELECT n.id FROM node_totals n WHERE n.stay = o.id"
                   "  ORDER BY n.time_us DESC, n.run DESC LIMIT 1)"
                   " FROM stays o WHERE o.ended_us IS NULL AND o.node NOT GLOB '" IMPORTED_NODE_PREFIX "*')",
                   NO_VALUES, totals);
    return database_end(store->database, error) ? g_steal_pointer(&totals) : NULL;
}
