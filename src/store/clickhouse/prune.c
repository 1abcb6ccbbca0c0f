/* Lets a judge choose among the records of every id. */
#include "store/clickhouse/rewrite.h"

#define PARTS_JUDGED (PARTS_ALL & ~(PARTS_SAMPLES | PART(PART_UNPLACED)))

typedef struct {
    RecordJudge *judge;
    void *context;
    Upkeep *upkeep;
    gboolean only_jobless; /* the links of jobs are judged with their stays */
    RecordBatch *added;
} Pruning;

/* Notes what the scratch store is about to write, which it does only if something goes. */
static void witness(void *context, const RecordBatch *batch, RecordBatch *kept, RecordBatch *added)
{
    Pruning *work = context;
    const Record *first = batch->len > 0 ? batch->pdata[0] : NULL;
    if (work->only_jobless && first && first->cluster && first->job) {
        record_batch_add_all(kept, batch);
        return;
    }
    work->judge(work->context, batch, kept, added);
    g_autoptr(GHashTable) going = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (guint i = 0; i < batch->len; i++)
        g_hash_table_add(going, batch->pdata[i]);
    for (guint i = 0; i < kept->len; i++) {
        if (!g_hash_table_remove(going, kept->pdata[i]))
            g_ptr_array_add(changed, kept->pdata[i]);
    }
    if (g_hash_table_size(going) == 0)
        return;
    record_batch_add_all(work->added, added);
    record_batch_add_all(work->added, changed);
}

/* Returns whether entries were changed. */
static gboolean prune_loaded(House *house, Pruning *work)
{
    Upkeep part = upkeep_for_scratch(work->upkeep->dry_run);
    g_autoptr(RecordBatch) added = work->added = record_batch_new();
    if (!house_rest(house, work->upkeep) ||
        !store_prune(house->workspace->store, witness, work, &part, &house->client.error))
        return FALSE;
    upkeep_add_counts(work->upkeep, &part);
    if (part.dry_run || (added->len == 0 && memcmp(part.counts, (Upkeep){0}.counts, sizeof part.counts) == 0))
        return FALSE;
    rewrite_entries(house, REWRITE_PRUNED, house->workspace->entries->len, PARTS_JUDGED, added);
    return TRUE;
}

static void prune_jobs(House *house, const GPtrArray *ids, void *context)
{
    Workspace *workspace = house->workspace;
    workspace_empty(workspace);
    workspace_load(workspace, ids, PARTS_JUDGED);
    if (house_passes_over(house, ids, "pruning"))
        return;
    gboolean changed = prune_loaded(house, context);
    g_auto(Insertion) nudges = {0};
    for (guint i = 0; changed && i < ids->len; i++) {
        g_autoptr(GArray) attempts = workspace_attempts(workspace, ids->pdata[i]);
        if (attempts->len > 0)
            insertion_add_nudge(&nudges, ids->pdata[i],
                                g_array_index(attempts, Attempted, attempts->len - 1).queued_us);
    }
    workspace_settle(workspace);
    insertion_send(&nudges, &house->client);
    if (!((Pruning *)context)->upkeep->dry_run)
        jobs_reconcile(house, ids); /* also for a run before this one that was stopped */
}

static void prune_links(House *house, const GPtrArray *ids, void *context)
{
    workspace_load_links(house->workspace, ids, FALSE);
    prune_loaded(house, context);
}

gboolean clickhouse_prune(Store *store, RecordJudge *judge, void *context, Upkeep *upkeep, GError **error)
{
    House *house = house_begin(store);
    Pruning work = {judge, context, upkeep};
    g_autofree char *jobs = g_strdup_printf(IS_JOB_ID " AND (part = %d AND kind IN (%d, %d) OR part = %d)",
                                            DATA_JOBS, KIND_STAY, KIND_SPOOLED, DATA_LINKS);
    ids_visit_where(house, "@records", jobs, ids_at_once(PARTS_JUDGED), prune_jobs, &work);
    work.only_jobless = TRUE;
    links_visit(house, UNKNOWN, UNKNOWN, prune_links, &work);
    return client_end(&house->client, error);
}
