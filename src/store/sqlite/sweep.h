/* Walks a table in short transactions, and takes the write lock only where there is something to change. */
#pragma once

#include "store/sqlite/private.h"
#include "store/upkeep.h"

typedef struct {
    Store *store;
    Database *database;
    Upkeep *upkeep;
    const void *context; /* for the steps */
    Value bounds[3];     /* ?3, ?4 and ?5 of a sweep's `find` */
    GError *error;       /* the first failure, after which sweeps do nothing */

    /* These last for one transaction. */
    Blobs *blobs;
    GArray *changed;  /* jobs whose roll-ups are brought up to date at its end */
    GHashTable *memo; /* for the steps, by pointer */
    gboolean writes;
    gint64 ends_us;
} Sweeper;

typedef struct {
    const char *skip; /* the least id from ?1 on that is worth a look */
    const char *find; /* the least id between ?1 and ?2 that needs work */

    /* The work. Each may be NULL, and the SQL has the id as ?1. A dry run has only the first two. */
    gboolean (*wanted)(Sweeper *sweeper, gint64 id); /* may write only if the turn does */
    const char *count;                               /* what it counts as, if not 1 */
    void (*change)(Sweeper *sweeper, gint64 id);
    const char *statements[4];
} Sweep;

#define SKIP_TO(table, column) "SELECT min(" column ") FROM " table " WHERE " column " >= ?1"

/* The first two members of a Sweep over one table, which is `t` in the condition. */
#define ROWS_OF(table, column, condition)                                                                    \
    SKIP_TO(table, column), "SELECT t." column " FROM " table " t WHERE t." column " BETWEEN ?1 AND ?2"      \
                            " AND (" condition ") ORDER BY 1"

Sweeper sweeper_new(Store *store, Upkeep *upkeep);

/* Hands over the failure, if any. */
gboolean sweeper_finish(Sweeper *sweeper, GError **error);

/* Returns the count. */
gint64 sweep(Sweeper *sweeper, const Sweep *what);

/* Lets other writers have their turn. */
void sweeper_rest(Sweeper *sweeper);

/* As database_end, for work outside a sweep. */
gboolean sweeper_settle(Sweeper *sweeper);
