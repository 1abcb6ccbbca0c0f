/* A figure summed over series whose samples do not line up, in equal slices of time. */
#pragma once

#include "api/readings.h"

enum {
    CURVE_MOST_SLICES = 1000
};

/* Where the span of time that a reading stands for begins (+1) or ends (-1). One without a reading only marks
 * an end of the time in which the job was sampled. */
typedef struct {
    gint64 time_us;
    int sign;
    const Reading *reading;
} Edge;

/* In order of time. They point into the readings. */
GArray *edges_new(const Readings *readings);

typedef struct {
    gint64 source;
    gint64 since_us, until_us; /* all edges lie within */
    guint slices;
} Grid;

/* NAN is unknown. */
typedef struct {
    double least, mean, most;
    double values[CURVE_MOST_SLICES];
} Curve;

/* FALSE if no reading knows the figure. */
gboolean curve_trace(Curve *curve, const Grid *grid, const GArray *edges, guint figure);

/* Adds the curve's min, mean and max to `figures`, and returns their object. */
json_t *curve_put(json_t *figures, guint figure, const Curve *curve);

void curve_put_values(json_t *object, const char *name, const double *values, guint count);
