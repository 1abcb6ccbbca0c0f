/* What the inquiries of all jobs on the node share. Every node of a large job asks the same of shared storage
 * at the same moment, so answers are cached and the node's rate is limited. */
#pragma once

#include "base/clock.h"
#include "record/record.h"
#include "software/inspector.h"

#define DESK_PACE_US (10 * MILLISECOND_US) /* between questions, once a burst is spent */

typedef struct Desk Desk;

Desk *desk_new(const Inspector *inspector);
void desk_free(Desk *desk);

/* May take groups from the identity that a reader is about to get. FALSE has it asked again in a moment. */
typedef gboolean (*ReaderScreen)(void *context, Identity *identity);
void desk_set_screen(Desk *desk, ReaderScreen screen, void *context);

/* Applies the screen, if there is one. */
gboolean desk_screen(const Desk *desk, Identity *identity);

/* As inspector_open_reader. */
int desk_open_reader(const Desk *desk, const Identity *identity, int mounts);

/* Whether the process sees the same files as this one. */
gboolean desk_shares_mounts(const Desk *desk, const Identity *identity);

/* `key` may be NULL, which finds nothing. The answer lasts until the next call. */
const RecordBatch *desk_find_answer(Desk *desk, GBytes *key);
void desk_keep_answer(Desk *desk, GBytes *key, RecordBatch *answer);

/* These times are monotonic. */
gint64 desk_next_turn_us(const Desk *desk);
void desk_count_question(Desk *desk, gint64 now_us);
