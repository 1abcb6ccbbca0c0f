/* Samples. Those that a batch brings for a stay are appended to a log, as one block that names the stay's
 * block before it. From time to time, and at the stay's end, its blocks are merged into chunks: two for each
 * hour, one for its tasks and one for the rest. Readers join both, so merging changes no answer. */
#pragma once

#include "store/chunk.h"
#include "store/sqlite/database.h"

/* Starts zeroed. */
typedef struct {
    GString *packed;
    gint64 first_us;
    gint64 last_us;
} Block;

void block_add(Block *block, const SampleRecord *sample);
void block_clear(Block *block);

/* The block may be empty. */
void samples_put(Database *database, gint64 stay, const Block *block, gboolean ended);

/* Merges a few stays that have fallen silent, and removes the log up to the first block that is not merged.
 * Once for each batch. */
void samples_tidy(Database *database);

/* Merges the stay's blocks now. Copies of them stay in the log until all older blocks are merged too. */
void samples_merge(Database *database, gint64 stay);

/* Rewrites a chunk as store/thinning.h says. */
void samples_thin(Database *database, gint64 chunk, gint64 interval_us);

void samples_load(Database *database, gint64 id, Job *job);

/* Pieces, with the bytes that they point into. */
typedef struct {
    GArray *pieces;
    GPtrArray *packs;
} PieceSet;

PieceSet piece_set_new(void);
void piece_set_clear(PieceSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PieceSet, piece_set_clear)

/* Adds the block unless neither it nor any before it has a sample from `since_us` on. Returns the id of the
 * block before it; UNKNOWN if there is none, or no need for it. */
gint64 piece_set_add_block(PieceSet *set, Database *database, gint64 block, gint64 since_us);

void piece_set_add_chunk(PieceSet *set, Database *database, sqlite3_stmt *query, int column);

void samples_damaged(Database *database);
