/* Looks after a daemon's store from a thread of its own: applies retention, and gives space back. */
#pragma once

#include "filter/filter.h"

typedef struct Keeper Keeper;

/* The directory need not have a store. A filter, unless NULL, is first told who owns the stays that the store
 * has open, because their next records may not say. */
Keeper *keeper_start(const Config *config, const char *data_directory, Filter *filter);

/* Waits for one transaction at most. */
void keeper_stop(Keeper *keeper);
