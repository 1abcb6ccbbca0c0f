/* Users' activity is log-normal. They submit in bursts with a heavy tail, mostly of one of their latest
 * workflows, and now and then of a new one. */
#pragma once

#include "year.h"

typedef struct {
    int user;
    guint32 workflow; /* the seed of all that it runs */
    int cpus;
    int jobs;
} Burst;

typedef struct Year Year;

Year *year_new(void);
void year_free(Year *year);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Year, year_free)

Burst next_burst(Year *year);

/* A number from 0 up to 1 that depends on these two alone. `purpose` is below 256. */
double draw(guint64 seed, guint64 purpose);

/* Below `count`, and the lower the likelier. */
int zipf(double chance, int count);
