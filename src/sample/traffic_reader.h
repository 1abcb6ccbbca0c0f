/* Reads one source of traffic in a thread, one reading at a time, and works out how its counters grew. A
 * reader belongs to one thread. Times are on the boot clock. */
#pragma once

#include "sample/traffic.h"

typedef struct TrafficReader TrafficReader;

TrafficReader *traffic_reader_new(const TrafficType *type, const char *root);

/* Leaves a reading that hangs behind. */
void traffic_reader_free(TrafficReader *reader);

/* Begins a reading, unless one has not been taken yet. Returns FALSE if the node lacks the source. */
gboolean traffic_reader_ask(TrafficReader *reader);

/* The reading's rows and its time, or NULL if none is ready. It waits only until the reading is `patience_us`
 * old, and not at all if the one before took longer than that. */
GPtrArray *traffic_reader_take(TrafficReader *reader, gint64 patience_us, gint64 *time_us);
