/* What removed jobs have left in a store. It is no record, so a replay does not carry it. */
#pragma once

#include "store/store.h"

/* From SQLite to ClickHouse: their parts in the reports, their links, and the marks by which later records of
 * theirs are ignored. It is safe to repeat, and leaves out a job that the target has had itself. */
gboolean store_move_remains(Store *sqlite, Store *clickhouse, GError **error);
