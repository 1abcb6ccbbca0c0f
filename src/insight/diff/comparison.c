#include "insight/diff/comparison.h"

#include <string.h>

#include "base/list.h"
#include "base/order.h"

const char *comparison_keep(Comparison *comparison, char *text)
{
    g_autofree char *taken = text;
    return taken ? g_string_chunk_insert(comparison->texts, taken) : NULL;
}

const char *comparison_printf(Comparison *comparison, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return comparison_keep(comparison, text);
}

const char *comparison_join(Comparison *comparison, const char *first, const char *separator,
                            const char *second)
{
    return first ? comparison_printf(comparison, "%s%s%s", first, separator, second) : second;
}

GPtrArray *sorted_keys(GHashTable *table)
{
    GPtrArray *keys = g_ptr_array_sized_new(g_hash_table_size(table));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        g_ptr_array_add(keys, key);
    g_ptr_array_sort(keys, order_texts);
    return keys;
}

Difference *comparison_add(Comparison *comparison, Section section, Change change, const char *name,
                           const char *before, const char *after, const char *detail)
{
    if (change != CHANGE_CHANGED && comparison->flaws[section][change]) {
        comparison->withheld[section][change]++;
        return NULL;
    }
    comparison->counts[section]++;
    /* A job that fails gets to fewer programs and files. */
    gboolean may_be_effect = change == CHANGE_REMOVED && section >= SECTION_EXECUTABLES;
    Difference *difference = g_new(Difference, 1);
    *difference = (Difference){section,
                               change,
                               g_strdup(name),
                               g_strdup(before),
                               g_strdup(after),
                               g_strdup(detail),
                               !may_be_effect && section != SECTION_USE};
    g_ptr_array_add(comparison->diff->differences, difference);
    return difference;
}

void comparison_doubt(Comparison *comparison, Section section, const char *detail)
{
    Doubt *doubt = g_new(Doubt, 1);
    *doubt = (Doubt){section, g_strdup(detail)};
    g_ptr_array_add(comparison->diff->doubts, doubt);
}

gboolean comparison_knows(Comparison *comparison, Section section, gboolean before, gboolean after,
                          const char *what)
{
    if (before && after)
        return TRUE;
    const char *label = before ? comparison->after.label : comparison->before.label;
    comparison_doubt(comparison, section,
                     before || after
                         ? comparison_printf(comparison, "the record of %s has no %s", label, what)
                         : comparison_printf(comparison, "neither record has any %s", what));
    return FALSE;
}

typedef struct {
    Comparison *comparison;
    GPtrArray *before, *after; /* those that are taken become NULL */
    PathStem *stem;
    PairTaker *take;
    void *context;
} Pairing;

typedef enum {
    BY_PATH,
    BY_MASK,
    BY_STEM,
} Likeness;

static char *key_of(const Pairing *pairing, Likeness likeness, const Side *side, const char *path)
{
    if (likeness == BY_STEM)
        return pairing->stem(path);
    return likeness == BY_MASK ? side_mask(side, path) : g_strdup(path);
}

static void pair_by(const Pairing *pairing, Likeness likeness)
{
    Comparison *comparison = pairing->comparison;
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < pairing->before->len; i++) {
        void **slot = &pairing->before->pdata[i];
        if (!*slot)
            continue;
        g_autofree char *key = key_of(pairing, likeness, &comparison->before, *slot);
        GQueue *slots = g_hash_table_lookup(waiting, key);
        if (!slots)
            g_hash_table_insert(waiting, g_steal_pointer(&key), slots = g_queue_new());
        g_queue_push_tail(slots, slot);
    }
    for (guint i = 0; i < pairing->after->len; i++) {
        void **slot = &pairing->after->pdata[i];
        g_autofree char *key = *slot ? key_of(pairing, likeness, &comparison->after, *slot) : NULL;
        GQueue *slots = key ? g_hash_table_lookup(waiting, key) : NULL;
        void **other = slots ? g_queue_pop_head(slots) : NULL;
        if (!other)
            continue;
        pairing->take(comparison, *other, *slot, pairing->context);
        *other = *slot = NULL;
    }
}

void comparison_pair(Comparison *comparison, GHashTable *before, GHashTable *after, PathStem *stem,
                     PairTaker *take, void *context)
{
    g_autoptr(GPtrArray) removed = sorted_keys(before), added = sorted_keys(after);
    Pairing pairing = {comparison, removed, added, stem, take, context};
    for (Likeness likeness = BY_PATH; likeness <= (stem ? BY_STEM : BY_MASK); likeness++)
        pair_by(&pairing, likeness);
    for (guint i = 0; i < added->len; i++) {
        if (added->pdata[i])
            take(comparison, NULL, added->pdata[i], context);
    }
    for (guint i = 0; i < removed->len; i++) {
        if (removed->pdata[i])
            take(comparison, removed->pdata[i], NULL, context);
    }
}

GHashTable *set_of_list(GBytes *list)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *item = NULL; (item = list_next(list, item));)
        g_hash_table_add(set, (void *)item);
    return set;
}
