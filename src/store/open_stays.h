/* Stays whose end has not come. */
#pragma once

#include "store/store.h"

/* The cause of a stay's gap that lasts only until the stay has later totals. */
#define GAP_NODE_SILENT "node-silent"

/* The latest NodeTotalsRecord of each, whoever owns it. */
RecordBatch *store_open_stays(Store *store, GError **error);
