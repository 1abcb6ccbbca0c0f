#include "recorder/observers/gpu_owners.h"

GpuOwners gpu_owners_new(void)
{
    return (GpuOwners){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
}

void gpu_owners_clear(GpuOwners *owners)
{
    g_hash_table_unref(owners->now);
    g_hash_table_unref(owners->before);
}

/* A process that has just ended is remembered from the last round, and one that no sweep has found yet goes
 * with its ancestors. */
const void *gpu_owners_find(GpuOwners *owners, const Tracker *tracker, const GpuProcess *process)
{
    const GpuPid *lineage = process->lineage;
    gpointer key = GSIZE_TO_POINTER(process_id(lineage->pid, lineage->start_ticks));
    Stay *stay = NULL;
    for (int i = 0; !stay && i < LINEAGE_LENGTH && lineage[i].pid; i++) {
        const Process *tracked = tracker_find(tracker, process_id(lineage[i].pid, lineage[i].start_ticks));
        stay = tracked ? tracked->stay : g_hash_table_lookup(owners->before, key);
    }
    if (!stay)
        return lineage->pid ? &gpu_outsider : &gpu_unplaced;
    g_hash_table_insert(owners->now, key, stay);
    return stay;
}

void gpu_owners_end_round(GpuOwners *owners)
{
    g_hash_table_remove_all(owners->before);
    *owners = (GpuOwners){owners->before, owners->now};
}

static gboolean has_value(G_GNUC_UNUSED void *key, void *value, void *wanted)
{
    return value == wanted;
}

void gpu_owners_forget(GpuOwners *owners, Stay *stay)
{
    g_hash_table_foreach_remove(owners->now, has_value, stay);
    g_hash_table_foreach_remove(owners->before, has_value, stay);
}
