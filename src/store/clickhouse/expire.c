/* Retention. A job that comes of age gets notes that hide what it has lost, and a partition is dropped once
 * all in it is hidden. */
#include "store/binding.h"
#include "store/clickhouse/rewrite.h"

#define PARTS_OF_JOBS (PARTS_ALL & ~PART(PART_UNPLACED))

typedef struct {
    Retention retention; /* what the scratch store goes by */
    gint64 now_us;
    gint64 cutoffs_us[DATA_KIND_COUNT];
    Upkeep *upkeep;
    char *due;  /* SQL for the DataKinds that a row of `jobs` is to lose */
    guint part; /* for expire_part */
} Expiring;

static void expire_loaded(House *house, const Expiring *work, guint count, guint parts)
{
    Upkeep part = upkeep_for_scratch(work->upkeep->dry_run);
    if (!house_rest(house, work->upkeep) ||
        !store_expire(house->workspace->store, &work->retention, work->now_us, &part, &house->client.error))
        return;
    upkeep_add_counts(work->upkeep, &part);
    if (!part.dry_run)
        rewrite_entries(house, REWRITE_EXPIRED, count, parts, NULL);
}

/* An array's submission waits for the last of its tasks. */
static void load_borrowers(House *house, const Expiring *work, const char *ids)
{
    gint64 cutoff_us = MAX(work->cutoffs_us[DATA_JOBS], -G_MAXINT64);
    g_autofree char *partitions = g_strdup_printf("left_month >= " NUMERAL, month_of(cutoff_us));
    g_autofree char *rows = g_strdup_printf(
        "status = 1 AND ages_us >= " NUMERAL " AND arrayExists(each -> each IN %s, lenders)", cutoff_us, ids);
    g_autofree char *current = sql_current_jobs(partitions, rows);
    g_autoptr(GPtrArray) borrowers = client_ask_texts(
        &house->client, "SELECT id FROM @jobs FINAL WHERE %s ORDER BY ages_us DESC LIMIT 4 BY lenders",
        current);
    for (guint i = borrowers->len; i-- > 0;) {
        if (g_hash_table_contains(house->workspace->digests, borrowers->pdata[i]))
            g_ptr_array_remove_index_fast(borrowers, i);
    }
    workspace_load(house->workspace, borrowers, PARTS_CORE);
}

static guint parts_to_load(gint64 due)
{
    if (due & PART(DATA_JOBS))
        return PARTS_OF_JOBS;
    return PARTS_CORE | due | (due & PARTS_SAMPLES ? PARTS_SAMPLES : 0);
}

static void expire_jobs(House *house, const GPtrArray *ids, void *context)
{
    const Expiring *work = context;
    g_autofree char *list = sql_texts(ids);
    gint64 due = client_ask_number(
        &house->client, "SELECT groupBitOr(toUInt64(%s)) FROM @jobs FINAL WHERE id IN %s AND status = 1",
        work->due, list);
    guint parts = parts_to_load(MAX(due, 0));
    workspace_empty(house->workspace);
    workspace_load(house->workspace, ids, parts);
    if (house_passes_over(house, ids, "retention"))
        return;
    guint count = house->workspace->entries->len;
    if (parts & (PART(DATA_SCRIPTS) | PART(DATA_ENVIRONMENTS)))
        load_borrowers(house, work, list);
    expire_loaded(house, work, count, parts);
    if (!work->upkeep->dry_run)
        jobs_reconcile(house, ids);
}

static void expire_all_jobs(House *house, Expiring work)
{
    g_autoptr(GString) due = g_string_new("bitAnd(holds, toInt64(0");
    gint64 latest_us = UNKNOWN;
    for (DataKind kind = 0; kind < DATA_KIND_COUNT; kind++) {
        if (kind == DATA_LINKS || kind == DATA_MOUNT_HEALTH) {
            work.retention.keep_us[kind] = 0;
        } else if (work.cutoffs_us[kind] != UNKNOWN) {
            g_string_append_printf(due, " + %u * (ages_us < " NUMERAL ")", PART(kind), work.cutoffs_us[kind]);
            latest_us = MAX(latest_us, work.cutoffs_us[kind]);
        }
    }
    work.due = g_string_append(due, "))")->str;
    g_autofree char *rows = g_strdup_printf("status = 1 AND %s != 0", work.due);
    g_autoptr(GArray) months = latest_us != UNKNOWN ? jobs_months(house, NULL, latest_us) : NULL;
    for (guint i = months ? months->len : 0; i-- > 0;) {
        g_autofree char *partitions =
            g_strdup_printf("queued_month = " NUMERAL, g_array_index(months, gint64, i));
        g_autofree char *current = sql_current_jobs(partitions, rows);
        ids_visit_where(house, "@jobs FINAL", current, ids_at_once(PARTS_OF_JOBS), expire_jobs, &work);
    }
}

static Expiring only(Expiring work, DataKind kind, gint64 cutoff_us)
{
    work.retention = (Retention){0};
    work.retention.keep_us[kind] = work.now_us - cutoff_us;
    return work;
}

static void expire_links(House *house, const GPtrArray *ids, void *work)
{
    workspace_load_links(house->workspace, ids, TRUE);
    expire_loaded(house, work, house->workspace->entries->len, 0);
}

static void expire_part(House *house, const GPtrArray *ids, void *work)
{
    workspace_empty(house->workspace);
    workspace_load(house->workspace, ids, PART(((Expiring *)work)->part));
    expire_loaded(house, work, house->workspace->entries->len, 0);
}

/* A gap stays for as long as a job that it may belong to. */
static void expire_strays(House *house, const Expiring *all)
{
    gint64 cutoff_us = all->cutoffs_us[DATA_JOBS];
    g_autofree char *months = g_strdup_printf("queued_month <= " NUMERAL, month_of(cutoff_us + DAY_US));
    g_autofree char *live = sql_current_jobs(months, "status = 1");
    gint64 oldest_us = client_ask_number(
        &house->client, "SELECT queued_us FROM @jobs FINAL WHERE %s ORDER BY queued_us LIMIT 1", live);
    Expiring work = only(*all, DATA_JOBS, cutoff_us);
    for (work.part = PART_UNPLACED; work.part <= PART_SHARED_GAPS; work.part++) {
        if (work.part == PART_SHARED_GAPS && oldest_us != UNKNOWN)
            work = only(work, DATA_JOBS, MIN(cutoff_us, oldest_us - BINDING_SLACK_US));
        g_autofree char *condition =
            g_strdup_printf("part = %u AND month <= " NUMERAL, work.part, month_of(cutoff_us));
        ids_visit_where(house, "@records", condition, ids_at_once(PARTS_CORE), expire_part, &work);
    }
}

/* There are too many spans to give each a note, so readers go by one time. */
static void expire_health(House *house, const Expiring *work)
{
    gint64 cutoff_us = work->cutoffs_us[DATA_MOUNT_HEALTH],
           before_us = setting_get(&house->client, HEALTH_CUTOFF);
    if (cutoff_us <= before_us)
        return;
    gint64 count = client_ask_number(&house->client,
                                     "SELECT count() FROM (SELECT max(last_us) AS latest FROM @records WHERE "
                                     "part = %d AND month BETWEEN " NUMERAL " AND " NUMERAL " GROUP BY key)"
                                     " WHERE latest >= " NUMERAL " AND latest < " NUMERAL,
                                     DATA_MOUNT_HEALTH, month_of(before_us), month_of(cutoff_us),
                                     MAX(before_us, -G_MAXINT64), cutoff_us);
    work->upkeep->counts[DATA_MOUNT_HEALTH] += MAX(count, 0);
    if (!work->upkeep->dry_run)
        setting_put(&house->client, HEALTH_CUTOFF, cutoff_us);
}

static gboolean is_held(House *house, DataKind kind, gint64 month)
{
    if (kind == DATA_LINKS || kind == DATA_MOUNT_HEALTH)
        return FALSE;
    g_autofree char *rows =
        g_strdup_printf("status = 1 AND bitAnd(holds, toInt64(%u)) != 0 AND first_month <= " NUMERAL
                        " AND last_month >= " NUMERAL,
                        PART(kind), month, month);
    g_autofree char *current = sql_current_jobs("1", rows);
    return client_ask_number(&house->client, "SELECT queued_us FROM @jobs FINAL WHERE %s LIMIT 1", current) !=
           UNKNOWN;
}

/* The core goes last, since its notes hide the rest. */
static void drop_partitions(House *house, const Expiring *work, gint64 latest_us)
{
    Client *client = &house->client;
    g_autoptr(GPtrArray) partitions = ids_new();
    g_auto(Answer) answer = client_ask(
        client,
        "SELECT DISTINCT part, month FROM @records WHERE part <= %d AND month < " NUMERAL
        "%s ORDER BY month, part = %d",
        PART_TOTALS, month_of(latest_us), client_has_old_replicas(client) ? " AND id != ''" : "", DATA_JOBS);
    while (answer_next(&answer) && house_rest(house, work->upkeep)) {
        gint64 part = answer_number(&answer), month = answer_number(&answer);
        DataKind kind = MIN(part, DATA_JOBS);
        gint64 cutoff_us =
            MAX(work->cutoffs_us[kind], kind == DATA_FULL_SAMPLES ? work->cutoffs_us[DATA_SAMPLES] : UNKNOWN);
        if (month < month_of(cutoff_us) && !is_held(house, kind, month))
            g_ptr_array_add(partitions, g_strdup_printf("(" NUMERAL ", " NUMERAL ")", part, month));
    }
    house_drop_partitions(house, partitions);
}

gboolean clickhouse_expire(Store *store, const Retention *retention, gint64 now_us, Upkeep *upkeep,
                           GError **error)
{
    House *house = house_begin(store);
    Expiring work = {*retention, now_us, .upkeep = upkeep};
    gint64 latest_us = UNKNOWN;
    for (DataKind kind = 0; kind < DATA_KIND_COUNT; kind++) {
        work.cutoffs_us[kind] = retention_cutoff(retention, kind, now_us);
        latest_us = MAX(latest_us, work.cutoffs_us[kind]);
    }
    if (work.cutoffs_us[DATA_LINKS] != UNKNOWN) {
        Expiring links = only(work, DATA_LINKS, work.cutoffs_us[DATA_LINKS]);
        links_visit(house, UNKNOWN, work.cutoffs_us[DATA_LINKS], expire_links, &links);
    }
    expire_all_jobs(house, work);
    if (work.cutoffs_us[DATA_JOBS] != UNKNOWN)
        expire_strays(house, &work);
    if (work.cutoffs_us[DATA_MOUNT_HEALTH] != UNKNOWN)
        expire_health(house, &work);
    if (!upkeep->dry_run && latest_us != UNKNOWN)
        drop_partitions(house, &work, latest_us);
    return client_end(&house->client, error);
}

gboolean clickhouse_advance_clock(Store *store, gint64 wall_us, gint64 most_us, gint64 *now_us,
                                  GError **error)
{
    Client *client = &house_begin(store)->client;
    gint64 clock_us = setting_get(client, "clock_us");
    if (clock_us == UNKNOWN)
        clock_us = client_ask_number(client,
                                     "SELECT queued_us FROM @jobs WHERE status = 1 AND queued_us <= " NUMERAL
                                     " ORDER BY queued_us DESC LIMIT 1",
                                     wall_us);
    setting_put(client, "clock_us", retention_advance(clock_us, wall_us, most_us, now_us));
    return client_end(client, error);
}
