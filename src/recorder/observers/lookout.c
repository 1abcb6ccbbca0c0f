#include "recorder/observers/lookout.h"

typedef struct {
    GSource base;
    void (*look)(void *self);
    void *self;
} Lookout;

static gboolean prepare(GSource *source, int *timeout_ms)
{
    const Lookout *lookout = (const Lookout *)source;
    lookout->look(lookout->self);
    *timeout_ms = -1;
    return FALSE;
}

guint lookout_add(void (*look)(void *self), void *self)
{
    static GSourceFuncs functions = {.prepare = prepare};
    g_autoptr(GSource) source = g_source_new(&functions, sizeof(Lookout));
    ((Lookout *)source)->look = look;
    ((Lookout *)source)->self = self;
    return g_source_attach(source, NULL);
}

/* New stays are at the roster's end. */
Stay *lookout_find_new(const Roster *roster, GHashTable *known)
{
    Stay *oldest = NULL;
    for (guint i = roster->stays->len; i-- > 0 && !g_hash_table_contains(known, roster->stays->pdata[i]);)
        oldest = roster->stays->pdata[i];
    return oldest;
}
