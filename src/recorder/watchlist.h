/* What capture is to look out for, on behalf of all schedulers together. */
#pragma once

#include "capture/capture.h"
#include "scheduler/scheduler.h"

typedef struct {
    GArray *anchors, *launchers, *keepers;
} Watchlist;

/* `schedulers` ends with a zeroed entry, and may be NULL. */
void watchlist_init(Watchlist *watchlist, const Scheduler *schedulers);
void watchlist_clear(Watchlist *watchlist);

/* The settings then point into the list. */
void watchlist_apply(const Watchlist *watchlist, CaptureSettings *settings);
