/* How fast each processor runs: from cpufreq, or else from /proc/cpuinfo. */
#pragma once

#include "record/record.h"

typedef struct Frequencies Frequencies;

/* `root` stands before /sys and /proc. */
Frequencies *frequencies_new(const char *root);
void frequencies_free(Frequencies *frequencies);

/* Each figure is read when first asked for, and is kept until this is called. */
void frequencies_expire(Frequencies *frequencies);

/* May be UNKNOWN, as may `processor`. */
gint64 frequencies_khz(Frequencies *frequencies, gint64 processor);
