/* What the journal's threads have in common. */
#pragma once

#include <glib.h>

/* The thread blocks all signals, which leaves them to the program. */
GThread *worker_spawn(const char *name, GThreadFunc function, gpointer data);

/* How long to wait after that many failures in a row, from 1. It doubles up to `most_us`, and is partly
 * random, so that a cluster's nodes do not come back all at once. */
gint64 worker_backoff_us(guint failures, gint64 most_us);
