/* Erasing one user. The scratch store decides what is theirs, once it knows which names and uids go together.
 */
#include "store/clickhouse/rewrite.h"

typedef struct {
    const ErasedUser *user;
    Upkeep *upkeep;
    RecordBatch *people; /* a JobStateRecord for each cluster, uid and name that go together */
    GHashTable *seen;    /* of those, of the links that were counted, and of the ids that were done */
    gboolean notes_ids;  /* the ids that are done now may come again */
} Erasing;

static const char keys_of_links[] =
    "SELECT quote(build_id) || quote(watermark) || quote(node) || quote(uid) || quote(output) || "
    "quote(cluster) || quote(job) || quote(first_seen_us) FROM links";

static void add_person(Erasing *work, const char *cluster, gint64 uid, const char *name)
{
    if (uid == UNKNOWN || !name ||
        !g_hash_table_add(work->seen, g_strdup_printf("person " NUMERAL " %zu %s%s%s", uid, strlen(name),
                                                      name, cluster ? "/" : "", cluster ? cluster : "")))
        return;
    JobStateRecord *person = record_new(RECORD_JOB_STATE);
    person->head.cluster = g_strdup(cluster);
    person->uid = uid;
    person->user = g_strdup(name);
    g_ptr_array_add(work->people, person);
}

static void add_builders(House *house, const GPtrArray *ids, void *work)
{
    Workspace *workspace = house->workspace;
    workspace_load_links(workspace, ids, FALSE);
    sqlite3_stmt *query =
        database_query(workspace->database, "SELECT DISTINCT cluster, uid, user FROM links", NO_VALUES);
    while (database_next(workspace->database, query))
        add_person(work, column_text(query, 0), column_number(query, 1), column_text(query, 2));
    workspace_settle(workspace);
}

/* For the user's name or uid, and those that are known to go with it. */
static char *describe_owned(const Erasing *work, const char *uid_test, const char *name_test)
{
    g_autoptr(GArray) uids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_array_append_vals(uids, &(gint64){work->user->uid == UNKNOWN ? G_MAXINT64 : work->user->uid}, 1);
    if (work->user->name)
        g_ptr_array_add(names, (char *)work->user->name);
    for (guint i = 0; i < work->people->len; i++) {
        const JobStateRecord *person = work->people->pdata[i];
        if (person->uid == work->user->uid || g_strcmp0(person->user, work->user->name) == 0) {
            g_array_append_val(uids, person->uid);
            g_ptr_array_add(names, person->user);
        }
    }
    g_autofree char *uid_list = sql_numbers(uids), *name_list = sql_texts(names);
    return g_strdup_printf("(arrayExists(each -> each IN %s, %s) OR arrayExists(each -> each IN %s, %s))",
                           uid_list, uid_test, name_list, name_test);
}

static char *describe_own_rows(const Erasing *work)
{
    return describe_owned(work, "[uid]", "[ifNull(user, '\\x00')]");
}

static void add_owners(House *house, Erasing *work)
{
    g_autofree char *owned = describe_own_rows(work), *current = sql_current_jobs("1", owned);
    g_auto(Answer) answer =
        client_ask(&house->client,
                   "SELECT DISTINCT cluster, uid, user FROM @jobs FINAL WHERE %s AND status != 0", current);
    while (answer_next(&answer)) {
        Cohort cohort = answer_cohort(&answer, BY_CLUSTER | BY_USER);
        add_person(work, cohort.cluster, cohort.uid, cohort.user);
    }
}

/* An assessment that has no job is a row with nothing but an owner, which the scratch store both learns from
 * and erases. */
static gint64 put_owner(Workspace *workspace, const char *cluster, gint64 uid, const char *name)
{
    return database_insert(workspace->database,
                           "INSERT INTO assessments (time_us, cluster, uid, user) VALUES (0, ?, ?, ?)",
                           VALUES(TEXT(cluster), NUMBER(uid), TEXT(name)));
}

/* A link is met under several ids, and counts once. */
static void count_links(Erasing *work, const GPtrArray *before, const GPtrArray *after)
{
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < after->len; i++)
        g_hash_table_add(left, after->pdata[i]);
    for (guint i = 0; i < before->len; i++)
        work->upkeep->counts[DATA_LINKS] += !g_hash_table_contains(left, before->pdata[i]) &&
                                            g_hash_table_add(work->seen, g_strdup(before->pdata[i]));
}

static gboolean erase_loaded(House *house, Erasing *work)
{
    Workspace *workspace = house->workspace;
    for (guint i = 0; i < work->people->len; i++) {
        const JobStateRecord *person = work->people->pdata[i];
        put_owner(workspace, person->head.cluster, person->uid, person->user);
    }
    g_autoptr(GPtrArray) before = workspace_texts(workspace, "link ", keys_of_links);
    Upkeep part = upkeep_for_scratch(FALSE);
    if (!workspace_settle(workspace) || !house_rest(house, work->upkeep) ||
        !erase_rows(workspace->store, work->user, &part, &house->client.error))
        return FALSE;
    g_autoptr(GPtrArray) after = workspace_texts(workspace, "link ", keys_of_links);
    count_links(work, before, after);
    part.counts[DATA_LINKS] = work->upkeep->counts[COUNT_SHARED_UIDS] = 0;
    upkeep_add_counts(work->upkeep, &part);
    if (!work->upkeep->dry_run)
        rewrite_entries(house, REWRITE_ERASED, workspace->entries->len, PARTS_ALL, NULL);
    return workspace_settle(workspace) && !work->upkeep->dry_run;
}

static void erase_links(House *house, const GPtrArray *ids, void *work)
{
    workspace_load_links(house->workspace, ids, FALSE);
    erase_loaded(house, work);
}

/* Returns the key of each, by its row in the scratch store. */
static GHashTable *put_expired(House *house, const char *ids)
{
    GHashTable *keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_auto(Answer) answer = client_ask(
        &house->client,
        "SELECT cluster, uid, user, id, queued_us, slot FROM @jobs FINAL WHERE id IN %s AND status = 2", ids);
    while (answer_next(&answer)) {
        Cohort cohort = answer_cohort(&answer, BY_CLUSTER | BY_USER);
        GString *key = g_string_new(NULL);
        sql_put_text(key, "(", answer_text(&answer));
        for (int i = 0; i < 2; i++)
            g_string_append_printf(key, ", " NUMERAL, answer_number(&answer));
        g_hash_table_insert(
            keys, GSIZE_TO_POINTER(put_owner(house->workspace, cohort.cluster, cohort.uid, cohort.user)),
            g_string_free(g_string_append(key, "), "), FALSE));
    }
    return keys;
}

static void bury_expired(House *house, const char *ids, GHashTable *keys)
{
    g_autoptr(GString) erased = g_string_new(NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, keys);
    for (void *row, *key; g_hash_table_iter_next(&iterator, &row, &key);) {
        if (database_run(house->workspace->database, "SELECT 1 FROM assessments WHERE id = ?",
                         VALUES(NUMBER(GPOINTER_TO_SIZE(row)))) == UNKNOWN)
            g_string_append(erased, key);
    }
    g_autofree char *condition =
        g_strdup_printf("id IN %s AND (id, queued_us, slot) IN (%s('', 0, 0))", ids, erased->str);
    if (workspace_settle(house->workspace) && erased->len > 0)
        jobs_bury(house, condition);
}

static void erase_jobs(House *house, const GPtrArray *all, void *context)
{
    Erasing *work = context;
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        if (!g_hash_table_contains(work->seen, all->pdata[i]))
            g_ptr_array_add(ids, all->pdata[i]);
    }
    workspace_empty(house->workspace);
    workspace_load(house->workspace, ids, work->upkeep->dry_run ? PARTS_ALL & ~PARTS_SAMPLES : PARTS_ALL);
    g_autofree char *list = sql_texts(ids);
    g_autoptr(GHashTable) expired = put_expired(house, list);
    gboolean erased = erase_loaded(house, work);
    for (guint i = 0; !house->client.error && work->notes_ids && i < ids->len; i++)
        g_hash_table_add(work->seen, g_strdup(ids->pdata[i]));
    if (!erased)
        return;
    bury_expired(house, list, expired);
    jobs_reconcile(house, ids);
}

static void count_rollups(House *house, const Erasing *work)
{
    g_autoptr(GString) rows = g_string_new("status != 0 AND programs != ''");
    sql_require_cohort(rows, &(Cohort){work->user->cluster, work->user->uid, work->user->name});
    g_autofree char *current = sql_current_jobs("1", rows->str);
    gint64 count = client_ask_number(&house->client,
                                     "SELECT uniqExact(day, cluster, ifNull(account, ''), "
                                     "ifNull(`partition`, ''), size, node_size, programs, "
                                     "libraries, modules, packages, build_ids) FROM @jobs FINAL WHERE %s",
                                     current);
    work->upkeep->counts[COUNT_ROLLUPS] += MAX(count, 0);
}

/* Jobs go last, so that a run that was stopped finds the same names and uids again. A job without an owner
 * may be theirs on its nodes' word, or its environment's. */
static void erase_entries(House *house, Erasing *work)
{
    links_visit(house, UNKNOWN, UNKNOWN, erase_links, work);
    g_autofree char *unplaced = g_strdup_printf("part = %d", PART_UNPLACED);
    ids_visit_where(house, "@records", unplaced, ids_at_once(PARTS_ALL), erase_jobs, work);
    g_autofree char *owners = describe_own_rows(work), *named = describe_owned(work, "uids", "users");
    g_autofree char *ownerless = sql_current_jobs("1", "status = 1 AND uid < 0");
    g_autofree char *owned = g_strdup_printf("status != 0 AND (%s OR %s)", owners, named);
    ids_visit_where(house, "@jobs FINAL", ownerless, ids_at_once(PARTS_ALL), erase_jobs, work);
    work->notes_ids = FALSE;
    ids_visit_where(house, "@jobs", owned, ids_at_once(PARTS_ALL), erase_jobs, work);
}

gboolean clickhouse_erase(Store *store, const ErasedUser *user, Upkeep *upkeep, GError **error)
{
    House *house = house_begin(store);
    g_autoptr(RecordBatch) people = record_batch_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Erasing work = {user, upkeep, people, seen, TRUE};
    links_visit(house, UNKNOWN, UNKNOWN, add_builders, &work);
    add_owners(house, &work);
    add_owners(house, &work); /* those who have had the same uids */
    workspace_empty(house->workspace);
    erase_loaded(house, &work); /* fails if it is unclear who is meant */
    count_rollups(house, &work);
    erase_entries(house, &work);
    if (upkeep->dry_run || house->client.error)
        return client_end(&house->client, error);
    rollups_refresh(house, upkeep, TRUE);
    reclaim_buried(house, upkeep, TRUE);
    if (house->client.error)
        g_prefix_error(&house->client.error,
                       "the user's rows are gone, but their bytes stay until erase is run again: ");
    return client_end(&house->client, error);
}
