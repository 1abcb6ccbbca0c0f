/* Nothing says which job a removed one's shares or findings were of, so each becomes an expired row of `jobs`
 * with an id of its own. */
#include "store/remains.h"

#include "base/units.h"
#include "store/binding.h"
#include "store/clickhouse/rewrite.h"
#include "store/sqlite/counter.h"
#include "store/sqlite/lists.h"

#define BATCH_BYTES (8 * MIB)

/* A row starts with these, and has nothing in the columns that are not named. */
#define FIRST_COLUMNS                                                                                        \
    "id,queued_us,left_us,time_us,queued_month,left_month,month,day,left_day,stage,status,version,uid,size," \
    "node_size,codes,cluster,user,account,partition,"

/* After the cohort's. */
enum {
    COLUMN_NODES = 6,
    COLUMN_ROW,
    COLUMN_TIME,
    COLUMN_CODES,
    COLUMN_REST,
};

typedef struct {
    Database *database;
    Client *client;
    GHashTable *had; /* how many of the removed jobs the target counts itself, by describe_part */
} Moving;

static char *describe_part(Sums sums, const Cohort *owner, gint64 time_us)
{
    return g_strdup_printf("%d " NUMERAL " " NUMERAL " %s", sums, owner->uid, time_us, owner->cluster);
}

/* Returns whether there were any before. */
static gboolean count_had(Moving *work, const char *part, int change)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(work->had, part));
    if (count + change >= 0)
        g_hash_table_insert(work->had, g_strdup(part), GINT_TO_POINTER(count + change));
    return count > 0;
}

/* Adds the ids that have a removed job in the target to `set`. */
static void find_had(Moving *work, const GPtrArray *ids, GHashTable *set)
{
    g_autofree char *among = sql_among_ids(ids);
    g_auto(Answer) answer =
        client_ask(work->client,
                   "SELECT id, queued_us, cluster, uid, user, toInt64(programs != ''), time_us, "
                   "toInt64(codes >= 0), left_us FROM @jobs FINAL WHERE %s AND status != 0",
                   among);
    while (answer_next(&answer)) {
        const char *id = answer_text(&answer);
        g_autofree char *cluster = NULL, *job = NULL;
        id_split(id, &cluster, &job);
        gboolean removed =
            database_run(
                work->database,
                "SELECT 1 FROM removed WHERE job = ? AND cluster = ? AND ? BETWEEN since_us AND until_us",
                VALUES(TEXT(job), TEXT(cluster), NUMBER(answer_number(&answer)))) == 1;
        Cohort owner = answer_cohort(&answer, BY_CLUSTER | BY_USER);
        for (Sums sums = SUMS_SOFTWARE; sums <= SUMS_FINDINGS; sums++) {
            gboolean counts = answer_number(&answer) && removed;
            g_autofree char *part = describe_part(sums, &owner, answer_number(&answer));
            if (counts)
                count_had(work, part, 1);
        }
        if (removed)
            g_hash_table_add(set, g_strdup(id));
    }
}

/* The target's own retention marks a job that it has had. */
static void mark_ids(Moving *work, GPtrArray *ids)
{
    g_autoptr(GHashTable) had = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    find_had(work, ids, had);
    g_auto(Insertion) marks = {0};
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *cluster = NULL, *job = NULL;
        id_split(ids->pdata[i], &cluster, &job);
        sqlite3_stmt *query = database_query(
            work->database, "SELECT since_us, until_us FROM removed WHERE job = ? AND cluster = ?",
            VALUES(TEXT(job), TEXT(cluster)));
        while (!g_hash_table_contains(had, ids->pdata[i]) && database_next(work->database, query))
            insertion_add_removal(
                &marks, ids->pdata[i],
                &(Removal){column_number(query, 0), column_number(query, 1), REMOVAL_EXPIRED});
    }
    insertion_send(&marks, work->client);
    g_ptr_array_set_size(ids, 0);
}

static void move_marks(Moving *work)
{
    g_autoptr(GPtrArray) ids = ids_new();
    sqlite3_stmt *query =
        database_query(work->database, "SELECT DISTINCT job, cluster FROM removed", NO_VALUES);
    while (!work->client->error && database_next(work->database, query)) {
        g_ptr_array_add(ids, id_of_job(column_text(query, 1), column_text(query, 0)));
        if (ids->len == ids_at_once(PARTS_CORE))
            mark_ids(work, ids);
    }
    if (ids->len > 0)
        mark_ids(work, ids);
}

/* The revision outranks a copy without its job, which a replay sends with the jobs that ran the program. */
static void move_links(Moving *work)
{
    g_auto(Insertion) links = {.revision = 1};
    sqlite3_stmt *query =
        table_select(work->database, TABLE_LINKS,
                     "WHERE t.job IS NOT NULL AND NOT EXISTS (SELECT 1 FROM stays s WHERE (s.job, s.cluster, "
                     "s.first_seen_us, s.node) = (t.job, t.cluster, t.first_seen_us, t.node))",
                     NO_VALUES);
    while (!work->client->error && database_next(work->database, query)) {
        auto_record LinkRecord *link = table_record(TABLE_LINKS, query);
        auto_record JobStateRecord *job = link_removed_job(work->database, table_row(TABLE_LINKS, query));
        insertion_add_record(&links, link, job);
        if (links.rows[DATA_LINKS] && links.rows[DATA_LINKS]->len > BATCH_BYTES)
            insertion_send(&links, work->client);
    }
    insertion_send(&links, work->client);
}

static void put_nullable(GString *rows, const char *text)
{
    g_string_append_c(rows, !text);
    if (text)
        row_put_text(rows, text);
}

static void put_program(GString *packed, Database *database, gint64 program)
{
    sqlite3_stmt *query =
        database_query(database, "SELECT path, system_package, system_version FROM programs WHERE id = ?",
                       VALUES(NUMBER(program)));
    for (int column = 0, found = database_next(database, query); found && column < 3; column++)
        pack_text(packed, column_text(query, column));
}

static void put_shares(GString *rows, Database *database, sqlite3_stmt *query)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(Share));
    members_read(database, query, COLUMN_REST, members);
    shares_reset(shares, members->len);
    shares_read(database, query, COLUMN_REST + 1, shares);
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        g_autoptr(GString) packed = g_string_new(NULL);
        for (guint i = 0; i < members->len; i++) {
            gint64 id = g_array_index(members, Member, i).ids[topic];
            g_autoptr(GBytes) items = topic != TOPIC_PROGRAMS && id ? lists_get(database, id) : NULL;
            if (topic == TOPIC_PROGRAMS)
                put_program(packed, database, id);
            else
                row_put_bytes(packed, items ? g_bytes_get_data(items, NULL) : NULL,
                              items ? g_bytes_get_size(items) : 0);
        }
        row_put_bytes(rows, packed->str, packed->len);
    }
    for (int is_core = 0; is_core < 2; is_core++) {
        varint_append(rows, shares->len);
        for (const Share *share = (Share *)shares->data, *end = share + shares->len; share < end; share++)
            row_put_number(rows, is_core ? share->core_ms : share->cpu_ms);
    }
}

static void put_findings(GString *rows, Database *database, sqlite3_stmt *query)
{
    g_autoptr(GString) program = g_string_new(NULL), figures = g_string_new(NULL);
    int column = COLUMN_REST;
    row_put_number(rows, column_number(query, column++));
    row_put_number(rows, column_number(query, column++));
    put_nullable(rows, column_text(query, column++));
    put_program(program, database, column_number(query, column++));
    row_put_bytes(rows, program->str, program->len);
    for (int i = 0; i < 3; i++)
        row_put_number(figures, column_number(query, column++));
    g_autoptr(GBytes) wastes = column_bytes(query, column);
    for (ByteReader reader = wastes ? byte_reader(wastes) : (ByteReader){0};
         reader.left > 0 && !reader.failed;)
        row_put_number(figures, (gint64)(byte_reader_varint(&reader) & G_MAXINT64));
    varint_append(rows, figures->len / sizeof(gint64));
    g_string_append_len(rows, figures->str, (gssize)figures->len);
}

static const struct {
    const char *table;
    const char *select; /* the latest to be removed comes first */
    void (*put_rest)(GString *rows, Database *database, sqlite3_stmt *query);
} kinds[] = {
    [SUMS_SOFTWARE] = {"jobs(" FIRST_COLUMNS "programs,libraries,modules,packages,build_ids,cpu_ms,core_ms)",
                       "SELECT " COHORT_COLUMNS
                       ", nodes, s.job, time_us, NULL, members, s.shares FROM job_shares s JOIN "
                       "rollups r ON r.id = rollup WHERE s.job < 0 ORDER BY s.job",
                       put_shares},
    [SUMS_FINDINGS] = {"jobs(" FIRST_COLUMNS "failure,waste,node,program,figures)",
                       "SELECT " COHORT_COLUMNS
                       ", NULL, id, time_us, codes, failure, waste, node, program, core_ms, "
                       "coalesce(wasted_core_ms, 0), coalesce(wasted_gpu_ms, 0), wastes FROM assessments "
                       "WHERE job IS NULL AND "
                       "codes IS NOT NULL ORDER BY id DESC",
                       put_findings},
};

/* The lowest version, so that it does not come back over its tombstone. Returns its day. */
static gint64 put_start(GString *rows, sqlite3_stmt *query, const char *part)
{
    Cohort cohort = cohort_read(query);
    g_autoptr(GString) key = g_string_new(part);
    pack_number(key, column_number(query, COLUMN_ROW));
    g_autofree char *id = g_strdup_printf("moved:%016" G_GINT64_MODIFIER "x", packed_digest(key));
    gint64 time_us = column_number(query, COLUMN_TIME), month = month_of(time_us),
           day = day_of(time_bounded(time_us));
    const gint64 numbers[] = {time_us,
                              time_us,
                              time_us,
                              month,
                              month,
                              month,
                              day,
                              day,
                              STAGE_SETTLED,
                              STATUS_EXPIRED,
                              1,
                              cohort.uid,
                              cohort.size,
                              column_number(query, COLUMN_NODES),
                              column_number(query, COLUMN_CODES)};
    row_put_text(rows, id);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        row_put_number(rows, numbers[i]);
    row_put_text(rows, cohort.cluster);
    put_nullable(rows, cohort.user);
    put_nullable(rows, cohort.account);
    put_nullable(rows, cohort.partition);
    return day;
}

static void move_parts(Moving *work, Sums sums)
{
    sqlite3_stmt *query = database_query(work->database, kinds[sums].select, NO_VALUES);
    for (gboolean more = TRUE; more && !work->client->error;) {
        g_autoptr(GString) rows = g_string_new(NULL);
        g_autoptr(GArray) days = g_array_new(FALSE, FALSE, sizeof(gint64));
        while (rows->len < BATCH_BYTES && (more = database_next(work->database, query))) {
            Cohort owner = cohort_read(query);
            g_autofree char *part = describe_part(sums, &owner, column_number(query, COLUMN_TIME));
            if (count_had(work, part, -1))
                continue;
            g_array_append_vals(days, &(gint64){put_start(rows, query, part)}, 1);
            kinds[sums].put_rest(rows, work->database, query);
        }
        if (work->database->error)
            return;
        client_insert(work->client, kinds[sums].table, rows);
        days_count_change(work->client, days);
    }
}

gboolean store_move_remains(Store *sqlite, Store *clickhouse, GError **error)
{
    g_autoptr(GHashTable) had = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Moving work = {sqlite->database, &house_begin(clickhouse)->client, had};
    store_begin(sqlite, STORE_READ);
    move_marks(&work);
    move_links(&work);
    move_parts(&work, SUMS_SOFTWARE);
    move_parts(&work, SUMS_FINDINGS);
    database_end(work.database, work.client->error ? NULL : &work.client->error);
    return client_end(work.client, error);
}
