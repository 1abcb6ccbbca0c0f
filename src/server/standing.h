/* From a caller to what they may see. Safe from any thread, and may wait for the name service. */
#pragma once

#include "server/proof.h"
#include "store/store.h"

typedef struct Standings Standings;

Standings *standings_new(const Config *config);
void standings_free(Standings *standings);

typedef struct {
    Viewer viewer; /* points into the rest, and into the realm */
    GPtrArray *clusters;
    GArray *coordinated;
} Standing;

void standing_clear(Standing *standing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Standing, standing_clear)

/* Fails with ERROR_INVALID if the configuration does not say which of the store's clusters is the caller's.
 */
gboolean standings_find(Standings *standings, Store *store, const Caller *caller, Standing *standing,
                        GError **error);

/* The names of the store's clusters that the viewer is on, in order. */
json_t *standings_list_clusters(Standings *standings, Store *store, const Viewer *viewer, GError **error);
