/* The whole node's traffic on its network ports and its network file systems. A new source is a file and a
 * line in traffic.c. */
#pragma once

#include "sample/counter.h"

enum {
    TRAFFIC_COLUMNS = 10,
    MOST_TRAFFIC_ROWS = 4096
};

/* The counters of one port or mount. */
typedef struct {
    char *key;
    char *subject; /* of its series, which several rows may share */
    gint64 age_us; /* since its counters began, or UNKNOWN */
    guint64 values[TRAFFIC_COLUMNS];
    Growth growths[TRAFFIC_COLUMNS]; /* in the metrics' units; the reader fills them in */
} TrafficRow;

typedef struct {
    Metric metric;
    gint64 scale; /* to the metric's unit; 0 ends the columns */
} TrafficColumn;

typedef struct {
    SampleSource source;
    const char *signs[3]; /* the node has it if one of these exists below the root */
    TrafficColumn columns[TRAFFIC_COLUMNS + 1];

    /* Adds TrafficRows. It runs in a thread of its own, and may hang. */
    void (*read)(const char *root, GPtrArray *rows);
} TrafficType;

extern const TrafficType infiniband_traffic;
extern const TrafficType lustre_traffic;
extern const TrafficType nfs_traffic;

/* NULL-terminated. */
extern const TrafficType *const traffic_types[];

GPtrArray *traffic_rows_new(void);

/* Adds a row whose values are all COUNTER_UNREAD. NULL if there are too many. */
TrafficRow *traffic_add_row(GPtrArray *rows, const char *key, const char *subject);

/* The words between the line's spaces, tabs and newline. */
GStrv traffic_split(const char *line);
