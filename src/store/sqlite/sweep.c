#include "store/sqlite/sweep.h"

#include "base/clock.h"
#include "store/sqlite/rollups.h"

/* A writer that has waited for one turn tries again within a rest. */
#define TURN_US (100 * MILLISECOND_US)
#define REST_US (50 * MILLISECOND_US)

enum {
    WINDOW = 1024, /* ids that one statement looks at */
};

Sweeper sweeper_new(Store *store, Upkeep *upkeep)
{
    return (Sweeper){store, store->database, upkeep};
}

gboolean sweeper_finish(Sweeper *sweeper, GError **error)
{
    if (sweeper_settle(sweeper))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&sweeper->error));
    return FALSE;
}

gboolean sweeper_settle(Sweeper *sweeper)
{
    database_end(sweeper->database, sweeper->error ? NULL : &sweeper->error);
    return !sweeper->error;
}

static void rest_for(Sweeper *sweeper, gint64 duration_us)
{
    const Upkeep *upkeep = sweeper->upkeep;
    if (!upkeep->rest)
        g_usleep(duration_us);
    else if (!sweeper->error && !upkeep->rest(upkeep->context, duration_us))
        fail(&sweeper->error, ERROR_FAILED, "the work on %s was stopped", sweeper->database->path);
}

void sweeper_rest(Sweeper *sweeper)
{
    rest_for(sweeper, REST_US);
}

static void begin_turn(Sweeper *sweeper, gboolean writes)
{
    store_begin(sweeper->store, writes ? STORE_WRITE : STORE_READ);
    sweeper->blobs = blobs_new(sweeper->database);
    sweeper->changed = g_array_new(FALSE, FALSE, sizeof(gint64));
    sweeper->memo = g_hash_table_new(NULL, NULL);
    sweeper->writes = writes;
    sweeper->ends_us = g_get_monotonic_time() + TURN_US;
}

static void end_turn(Sweeper *sweeper)
{
    ids_make_unique(sweeper->changed);
    rollups_update(sweeper->database, sweeper->changed);
    g_clear_pointer(&sweeper->blobs, blobs_free);
    g_clear_pointer(&sweeper->changed, g_array_unref);
    g_clear_pointer(&sweeper->memo, g_hash_table_unref);
    sweeper_settle(sweeper);
    rest_for(sweeper, sweeper->writes ? REST_US : 0);
}

static gint64 work_on(Sweeper *sweeper, const Sweep *what, gint64 id)
{
    gint64 count = what->count ? database_run(sweeper->database, what->count, VALUES(NUMBER(id))) : 1;
    if (sweeper->writes && what->change)
        what->change(sweeper, id);
    for (gsize i = 0; sweeper->writes && i < G_N_ELEMENTS(what->statements) && what->statements[i]; i++)
        database_run(sweeper->database, what->statements[i], VALUES(NUMBER(id)));
    return MAX(count, 0);
}

/* Moves `next` on, to UNKNOWN at the end. Returns whether the next turn is to write. */
static gboolean take_turn(Sweeper *sweeper, const Sweep *what, gint64 *next, gint64 *count)
{
    const Value *bounds = sweeper->bounds;
    do {
        *next = database_run(sweeper->database, what->skip, VALUES(NUMBER(*next)));
        if (*next == UNKNOWN)
            break;
        gint64 id =
            database_run(sweeper->database, what->find,
                         VALUES(NUMBER(*next), NUMBER(*next + WINDOW - 1), bounds[0], bounds[1], bounds[2]));
        gboolean wanted = id != UNKNOWN && (!what->wanted || what->wanted(sweeper, id));
        if (wanted && !sweeper->writes && !sweeper->upkeep->dry_run) {
            *next = id;
            return TRUE;
        }
        *count += wanted ? work_on(sweeper, what, id) : 0;
        *next = id != UNKNOWN ? id + 1 : *next + WINDOW;
    } while (g_get_monotonic_time() < sweeper->ends_us);
    return FALSE;
}

gint64 sweep(Sweeper *sweeper, const Sweep *what)
{
    gint64 count = 0;
    gboolean writes = FALSE;
    for (gint64 next = 0; next != UNKNOWN && !sweeper->error;) {
        begin_turn(sweeper, writes);
        writes = take_turn(sweeper, what, &next, &count);
        end_turn(sweeper);
    }
    return count;
}
