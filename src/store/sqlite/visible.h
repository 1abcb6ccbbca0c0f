/* The one rule of who sees what. Every query on jobs, roll-ups or links takes its condition from here. */
#pragma once

#include "store/viewer.h"

typedef enum {
    VISIBLE_JOBS,  /* for rows with the columns cluster, uid and account */
    VISIBLE_LINKS, /* for rows with cluster and uid: a build is its builder's, and no account's */
} VisibleKind;

/* The query's first value must be the viewer's uid. */
char *visible_condition(const Viewer *viewer, VisibleKind kind);

/* Conditions that together cover the viewer's jobs, each of which an index serves: "INDEXED BY ... WHERE
 * ...". There are none for an administrator. */
GPtrArray *visible_sources(const Viewer *viewer);
