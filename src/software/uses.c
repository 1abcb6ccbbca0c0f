#include "software/uses.h"

#include <stddef.h>

#include "base/list.h"

enum {
    MOST_IN_A_SET = 2048,
    MOST_SCRIPTS = 256,
    MOST_BYTES = 2 << 20,
    ENTRY_BYTES = 48,
};

static const gsize set_offsets[USES_SET_COUNT] = {
    offsetof(UsesRecord, build_ids),    offsetof(UsesRecord, libraries), offsetof(UsesRecord, modules),
    offsetof(UsesRecord, environments), offsetof(UsesRecord, scripts),   offsetof(UsesRecord, containers),
};

struct UsesPool {
    GHashTable *texts;
    gsize bytes;
    gint64 cut;
};

struct Uses {
    UsesPool *pool;
    GTree *sets[USES_SET_COUNT]; /* of the pool's texts */
    char *system_package, *system_version;
    gboolean changed;
};

UsesPool *uses_pool_new(void)
{
    UsesPool *pool = g_new0(UsesPool, 1);
    pool->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return pool;
}

void uses_pool_free(UsesPool *pool)
{
    g_hash_table_unref(pool->texts);
    g_free(pool);
}

gint64 uses_pool_count_cut(const UsesPool *pool)
{
    return pool->cut;
}

Uses *uses_new(UsesPool *pool)
{
    Uses *uses = g_new0(Uses, 1);
    uses->pool = pool;
    return uses;
}

void uses_free(Uses *uses)
{
    for (UsesSet set = 0; set < USES_SET_COUNT; set++)
        g_clear_pointer(&uses->sets[set], g_tree_unref);
    g_free(uses->system_package);
    g_free(uses->system_version);
    g_free(uses);
}

void uses_add(Uses *uses, UsesSet set, const char *text)
{
    UsesPool *pool = uses->pool;
    if (!text || !*text)
        return;
    if (!uses->sets[set])
        uses->sets[set] = g_tree_new((GCompareFunc)strcmp);
    if (g_tree_lookup(uses->sets[set], text))
        return;
    if (pool->bytes > MOST_BYTES ||
        g_tree_nnodes(uses->sets[set]) >= (set == USES_SCRIPTS ? MOST_SCRIPTS : MOST_IN_A_SET)) {
        pool->cut++;
        return;
    }
    char *shared = g_hash_table_lookup(pool->texts, text);
    if (!shared) {
        g_hash_table_add(pool->texts, shared = g_strdup(text));
        pool->bytes += strlen(text) + ENTRY_BYTES;
    }
    g_tree_insert(uses->sets[set], shared, shared);
    pool->bytes += ENTRY_BYTES;
    uses->changed = TRUE;
}

void uses_merge(Uses *uses, const UsesRecord *record)
{
    for (UsesSet set = 0; set < USES_SET_COUNT; set++) {
        GBytes *list = G_STRUCT_MEMBER(GBytes *, record, set_offsets[set]);
        for (const char *item = NULL; (item = list_next(list, item));)
            uses_add(uses, set, item);
    }
    if (record->system_package && !uses->system_package) {
        uses->system_package = g_strdup(record->system_package);
        uses->system_version = g_strdup(record->system_version);
        uses->changed = TRUE;
    }
}

static gboolean append_text(void *text, G_GNUC_UNUSED void *value, void *list)
{
    list_append(list, text);
    return FALSE;
}

UsesRecord *uses_take_record(Uses *uses, const char *path, gint64 run)
{
    if (!uses->changed)
        return NULL;
    uses->changed = FALSE;
    UsesRecord *record = record_new(RECORD_USES);
    record->run = run;
    record->path = g_strdup(path);
    record->system_package = g_strdup(uses->system_package);
    record->system_version = g_strdup(uses->system_version);
    for (UsesSet set = 0; set < USES_SET_COUNT; set++) {
        if (!uses->sets[set])
            continue;
        GString *list = g_string_new(NULL);
        g_tree_foreach(uses->sets[set], append_text, list);
        G_STRUCT_MEMBER(GBytes *, record, set_offsets[set]) = g_string_free_to_bytes(list);
    }
    return record;
}
