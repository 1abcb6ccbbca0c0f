/* Used sign-in links and ended sessions, for the servers that share a remote store. Only that has these. */
#pragma once

#include "store/store.h"

/* Of several calls with one id, on any servers, at most one sets `first`. store_reclaim forgets the id some
 * time after it has expired. */
gboolean store_spend_pass(Store *store, const char *id, gint64 expiry_us, gboolean *first, GError **error);

gboolean store_check_pass(Store *store, const char *id, gboolean *spent, GError **error);
