/* The points that Slurm's acct_gather_profile/influxdb writes. */
#pragma once

#include "sink/influxdb/change.h"

/* A node's GPUs are read one after another. Samples of different ones that are this close are one reading. */
#define LONGEST_READING_US (500 * G_TIME_SPAN_MILLISECOND)

typedef enum {
    DIALECT_SLURM,      /* a measurement for each figure, and signed steps */
    DIALECT_SLURM_2605, /* unsigned steps, and no task tag on the node's figures */
    DIALECT_GROUPED,    /* a measurement for each set of figures, and named steps */
} Dialect;

/* Starts with its first three members set, and the rest zeroed. */
typedef struct {
    Dialect dialect;
    Baselines *baselines;
    GString *body;

    /* The plugin has one series for all of a node's ports, file systems or GPUs. This is the sum under way.
     */
    const SampleRecord *summed;
    Baseline *sum;
} PluginPoints;

/* Whether the plugin has anything of this series. */
gboolean plugin_points_cover(const SampleRecord *sample);

void plugin_points_add(PluginPoints *points, const Change *change);

/* Call it before the body is sent. */
void plugin_points_finish(PluginPoints *points);
