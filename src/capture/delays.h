/* What has held a process up, summed over its threads. */
#pragma once

#include "record/record.h"

typedef enum {
    DELAY_MINOR_FAULTS,
    DELAY_MAJOR_FAULTS,
    DELAY_CPU_WAIT_US,
    DELAY_IO_WAIT_US,
    DELAY_COUNT,
} Delay;

typedef struct {
    gint64 counts[DELAY_COUNT];
} Delays;

#define DELAYS_UNKNOWN ((Delays){{UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}})

/* As usage_add and usage_advance. */
void delays_add(Delays *total, const Delays *part);
Delays delays_advance(Delays *counted, const Delays *now);
