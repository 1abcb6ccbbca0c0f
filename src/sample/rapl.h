/* The energy that the node's processors and memory use, from the kernel's RAPL zones. */
#pragma once

#include "sample/counter.h"

typedef struct Rapl Rapl;

/* `root` is where sys/ is. NULL where there are no zones, or this user may not read them all. */
Rapl *rapl_open(const char *root);
void rapl_free(Rapl *rapl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rapl, rapl_free)

/* In microjoules, since the last call that gave an amount. Call it every few seconds, to miss no wrap. */
Growth rapl_read(Rapl *rapl, gint64 now_us);

/* For how long all processors together have been busy, or UNKNOWN. */
gint64 node_busy_us(const char *root);
