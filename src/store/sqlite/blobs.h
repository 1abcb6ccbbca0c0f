/* Scripts and environments: each is kept once, compressed, under its SHA-256. An id of UNKNOWN stands for
 * NULL content. */
#pragma once

#include "store/sqlite/database.h"

typedef struct Blobs Blobs;

Blobs *blobs_new(Database *database);
void blobs_free(Blobs *blobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blobs, blobs_free)

/* The base is hashed too, so that no content can pass for a difference, nor one difference for another. */
GBytes *blobs_digest(gint64 base, GBytes *data);

gint64 blobs_put(Blobs *blobs, GBytes *content);

/* One user's environments are nearly alike, so this keeps most as their difference from an earlier one. */
gint64 blobs_put_environment(Blobs *blobs, GBytes *environment);

GBytes *blobs_get(Blobs *blobs, gint64 id);

/* An environment as its compressed difference from a blob, and back. */
GBytes *blobs_subtract(Blobs *blobs, gint64 base, GBytes *environment);
GBytes *blobs_restore(Blobs *blobs, gint64 base, GBytes *packed);
