/* The thread that carries records from the journal to one sink, and tries until it takes them. */
#pragma once

#include "journal/segments.h"
#include "sink/sink.h"

typedef struct Courier Courier;

/* Takes over the sink. */
Courier *courier_new(const char *name, SegmentReader *reader, const SinkType *type, void *sink);

void courier_set_service(Courier *courier, const SinkService *service);
void courier_start(Courier *courier);

/* Safe from any thread. */
SinkLag courier_lag(Courier *courier);
char *courier_dup_obstacle(Courier *courier);

/* Says that there are new records or losses. Never waits, and does not cut a back-off short. */
void courier_wake(Courier *courier);

/* Says that nothing more will come: it stops once it has caught up, and retries at short intervals. */
void courier_hurry(Courier *courier);

/* After courier_hurry, waits until the monotonic `deadline_us` at most, closes the sink and frees the
 * courier. Fails, with the reason, if the sink is behind. A sink that is stuck in a delivery is left to its
 * thread, which closes it if it ever returns, and touches the journal no more. */
gboolean courier_finish(Courier *courier, gint64 deadline_us, GError **error);
