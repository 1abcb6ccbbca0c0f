/* Rows of the table `jobs`, as a function of an id's entries. */
#pragma once

#include "store/clickhouse/private.h"

/* A row's key and partition, and the days whose roll-ups it is in. */
typedef struct {
    gint64 queued_us, slot;
    gint64 stage, queued_month, left_month, month;
    gint64 day, left_day;
} Place;

typedef struct {
    Place place;
    gint64 digest;
    GString *rest;    /* its columns after changed_us, in RowBinary */
    GPtrArray *names; /* the GBytes of each of its rows in `names` */
} Derived;

/* An array of Derived, from an id's core, and its software if one of its attempts has ended. */
GArray *derive_rows(Workspace *workspace, const char *id);

/* A NULL `derived` gives a tombstone. */
void derived_put(GString *rows, const char *id, const Place *place, gint64 version, const Derived *derived);
