/* Tells an observer of a new stay at once, so that a job's first second is measured too. */
#pragma once

#include "recorder/roster.h"

/* Calls `look` each time before the main context sleeps, so it must cost next to nothing. Returns the id of a
 * source, for g_source_remove. */
guint lookout_add(void (*look)(void *self), void *self);

/* A stay that is not among the keys of `known`, or NULL. All that it has returned must be among them. */
Stay *lookout_find_new(const Roster *roster, GHashTable *known);
