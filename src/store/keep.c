#include "store/keep.h"

#include "store/facts.h"

static int compare_stays(const Record *a, const Record *b)
{
    int order = g_strcmp0(a->node, b->node);
    return order ? order : compare_numbers(a->first_seen_us, b->first_seen_us);
}

static int earliest_started_first(const void *first, const void *second)
{
    const ProcessRecord *a = *(void *const *)first, *b = *(void *const *)second;
    if (a->started_us != b->started_us)
        return compare_numbers(a->started_us, b->started_us);
    return FIRST_DIFFERENCE(compare_stays(&a->head, &b->head), compare_numbers(a->number, b->number));
}

static int latest_ended_first(const void *first, const void *second)
{
    const ProcessRecord *a = *(void *const *)first, *b = *(void *const *)second;
    int order = compare_numbers(b->ended_us, a->ended_us);
    return order ? order : earliest_started_first(second, first);
}

static int heaviest_first(const void *first, const void *second)
{
    const ProcessRecord *a = *(void *const *)first, *b = *(void *const *)second;
    int order = compare_numbers(b->usage.cpu_us, a->usage.cpu_us);
    return order ? order : earliest_started_first(first, second);
}

static int earliest_environment_first(const void *first, const void *second)
{
    const EnvironmentRecord *a = *(void *const *)first, *b = *(void *const *)second;
    return FIRST_DIFFERENCE(compare_numbers(a->head.time_us, b->head.time_us),
                            compare_stays(&a->head, &b->head),
                            compare_numbers(a->process_number, b->process_number));
}

/* Adds every record to both. */
static void collect(const RecordBatch *records, GPtrArray *array, GHashTable *set)
{
    for (guint i = 0; i < records->len; i++) {
        g_ptr_array_add(array, records->pdata[i]);
        g_hash_table_add(set, records->pdata[i]);
    }
}

static void spare(GHashTable *surplus, GPtrArray *candidates, GCompareFunc order, guint count)
{
    g_ptr_array_sort(candidates, order);
    for (guint i = 0; i < MIN(count, candidates->len); i++)
        g_hash_table_remove(surplus, candidates->pdata[i]);
}

GHashTable *keep_surplus_processes(const RecordBatch *processes)
{
    GHashTable *surplus = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    collect(processes, all, surplus);
    for (guint i = 0; i < all->len; i++) {
        if (process_record_failed(all->pdata[i]))
            g_ptr_array_add(failed, all->pdata[i]);
    }
    spare(surplus, all, earliest_started_first, KEEP_FIRST_PROCESSES);
    spare(surplus, all, heaviest_first, KEEP_HEAVIEST_PROCESSES);
    spare(surplus, failed, latest_ended_first, KEEP_FAILED_PROCESSES);
    return surplus;
}

/* The first of each step and executable comes before any repeat, or one wide step would crowd out the rest.
 */
GHashTable *keep_surplus_environments(const RecordBatch *environments)
{
    GHashTable *surplus = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    g_autoptr(GPtrArray) repeats = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    collect(environments, all, surplus);
    g_ptr_array_sort(all, earliest_environment_first);
    for (guint i = 0; i < all->len; i++) {
        EnvironmentRecord *record = all->pdata[i];
        char *key = g_strconcat(record->step ? record->step : "", "\n", record->executable, NULL);
        g_ptr_array_add(g_hash_table_add(seen, key) ? firsts : repeats, record);
    }
    spare(surplus, firsts, earliest_environment_first, KEEP_ENVIRONMENTS);
    spare(surplus, repeats, earliest_environment_first,
          KEEP_ENVIRONMENTS - MIN(KEEP_ENVIRONMENTS, firsts->len));
    return surplus;
}
