/* Which clusters a store holds, for the server. */
#pragma once

#include "store/store.h"

/* Adds the cluster of each job that is new since `mark` to the set, which owns its keys. `mark` starts at 0,
 * and moves on. */
gboolean store_note_clusters(Store *store, gint64 *mark, GHashTable *clusters, GError **error);
