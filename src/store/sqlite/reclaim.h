/* Collects the content that nothing refers to. */
#pragma once

#include "store/sqlite/sweep.h"

void reclaim_blobs(Sweeper *sweeper);

/* Blobs, lists and programs. */
void reclaim_content(Sweeper *sweeper);

/* An environment that was taken out lives on as long as others are kept as differences from it. This rewrites
 * those, so that it can be collected. */
void reclaim_bases(Sweeper *sweeper);

/* Moves the log into the file and empties it. Returns FALSE if readers held it for longer than that. */
gboolean reclaim_log(Sweeper *sweeper, int patience_ms);
