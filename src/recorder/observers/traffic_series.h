/* One stay's series for one source of the node's traffic. A counter that stands still costs no samples. */
#pragma once

#include "recorder/stay.h"
#include "sample/traffic.h"

enum {
    MOST_TRAFFIC_SERIES = 16
};

#define OTHER_SUBJECTS "(others)"

typedef struct {
    const TrafficType *type;
    GPtrArray *series;
    gint64 first_us; /* this and the next two are the times of readings; 0 before the first */
    gint64 last_us;
    gint64 sampled_us;
    gint64 losses;   /* readings in which a counter had lost some of its growth */
    gboolean merged; /* subjects beyond the most are summed as OTHER_SUBJECTS */
} TrafficSeries;

void traffic_series_init(TrafficSeries *all, const TrafficType *type);
void traffic_series_clear(TrafficSeries *all);

/* Takes in a reading's TrafficRows. The first only marks the start. */
void traffic_series_add(TrafficSeries *all, const GPtrArray *rows, gint64 time_us);

/* Queues what has moved since the last call, with the time of the last reading. */
void traffic_series_queue(TrafficSeries *all, Stay *stay);
