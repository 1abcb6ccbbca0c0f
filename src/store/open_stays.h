/* Stays whose end has not come. */
#pragma once

#include "store/store.h"

/* The cause of a stay's gap that lasts only until the stay has later totals. */
#define GAP_NODE_SILENT "node-silent"

/* The latest NodeTotalsRecord of each, whoever owns it. */
RecordBatch *store_open_stays(Store *store, GError **error);

/* The same, but only those that `wanted` picks, so that the others take no memory. */
typedef gboolean StayTest(void *context, const NodeTotalsRecord *latest);
RecordBatch *store_pick_open_stays(Store *store, StayTest *wanted, void *context, GError **error);
