/* The column `sets` has, for each set of programs that some jobs ran: the number of those jobs, the time of
 * the latest (zigzag-coded), the number of programs, and then each one's row of `programs` and its share. */
#include "store/sqlite/months.h"

#include "store/binding.h"

/* A month with more bytes of members stays open, because summing it would hold the write lock too long. */
#define MOST_BYTES "1000000"

typedef struct {
    gint64 jobs;
    gint64 last_us;
    GArray *shares;
} Sum;

void months_open(Database *database, gint64 rollup)
{
    sqlite3_stmt *query =
        database_query(database, "SELECT uid, day FROM rollups WHERE id = ?", VALUES(NUMBER(rollup)));
    if (!database_next(database, query))
        return;
    gint64 first_day = month_start(column_number(query, 1));
    Values month = VALUES(NUMBER(column_number(query, 0)), NUMBER(first_day), NUMBER(month_end(first_day)));
    sqlite3_reset(query);
    if (database_run(database, "SELECT 1 FROM open_months WHERE owner IS ? AND first_day = ?", month) !=
        UNKNOWN)
        return;
    database_run(database, "INSERT INTO open_months (owner, first_day, end_day) VALUES (?, ?, ?)", month);
    database_run(database, "DELETE FROM months WHERE uid IS ? AND first_day = ?", month);
}

void months_open_swept(Sweeper *sweeper, gint64 rollup)
{
    months_open(sweeper->database, rollup);
}

static void sum_free(void *sum)
{
    g_array_unref(((Sum *)sum)->shares);
    g_free(sum);
}

/* `sums` is by an array of the programs' ids. */
static Sum *find_sum(GHashTable *sums, const GArray *members)
{
    gint64 *ids = g_new(gint64, members->len);
    for (guint i = 0; i < members->len; i++)
        ids[i] = g_array_index(members, Member, i).ids[TOPIC_PROGRAMS];
    g_autoptr(GBytes) key = g_bytes_new_take(ids, members->len * sizeof *ids);
    Sum *sum = g_hash_table_lookup(sums, key);
    if (!sum) {
        sum = g_new(Sum, 1);
        *sum = (Sum){0, UNKNOWN, g_array_new(FALSE, FALSE, sizeof(Share))};
        shares_reset(sum->shares, members->len);
        g_hash_table_insert(sums, g_steal_pointer(&key), sum);
    }
    return sum;
}

static void pack_set(void *key, void *value, void *packed)
{
    const gint64 *ids = g_bytes_get_data(key, NULL);
    const Sum *sum = value;
    varint_append(packed, sum->jobs);
    varint_append(packed, zigzag(sum->last_us));
    varint_append(packed, sum->shares->len);
    for (guint i = 0; i < sum->shares->len; i++) {
        varint_append(packed, ids[i]);
        share_append(packed, g_array_index(sum->shares, Share, i));
    }
}

/* One row of `months`, as it is being summed. */
typedef struct {
    char *cluster;
    char *user;
    char *account;
    GHashTable *sums;
} Row;

static gboolean belongs_to(const Row *row, const Cohort *cohort)
{
    return g_strcmp0(row->cluster, cohort->cluster) == 0 && g_strcmp0(row->user, cohort->user) == 0 &&
           g_strcmp0(row->account, cohort->account) == 0;
}

static void finish_row(Database *database, gint64 open_month, Row *row)
{
    if (!row->sums)
        return;
    GString *packed = g_string_new(NULL);
    g_hash_table_foreach(row->sums, pack_set, packed);
    g_autoptr(GBytes) sets = g_string_free_to_bytes(packed);
    database_run(
        database,
        "INSERT INTO months (first_day, cluster, uid, user, account, sets)"
        " SELECT first_day, ?, owner, ?, ?, ? FROM open_months WHERE id = ?",
        VALUES(TEXT(row->cluster), TEXT(row->user), TEXT(row->account), BYTES(sets), NUMBER(open_month)));
    g_free(row->cluster);
    g_free(row->user);
    g_free(row->account);
    g_hash_table_unref(row->sums);
}

static void close_month(Sweeper *sweeper, gint64 open_month)
{
    Database *database = sweeper->database;
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    Row row = {0};
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT " COHORT_COLUMNS
                       ", last_us, jobs, members, shares FROM open_months o CROSS JOIN " OF_OPEN_MONTH
                       " AND o.id = ? ORDER BY cluster, user, account",
                       VALUES(NUMBER(open_month)));
    while (database_next(database, query)) {
        Cohort cohort = cohort_read(query);
        if (!row.sums || !belongs_to(&row, &cohort)) {
            finish_row(database, open_month, &row);
            row = (Row){
                g_strdup(cohort.cluster), g_strdup(cohort.user), g_strdup(cohort.account),
                g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, sum_free)};
        }
        members_read(database, query, 8, members);
        Sum *sum = find_sum(row.sums, members);
        sum->last_us = MAX(sum->last_us, column_number(query, 6));
        sum->jobs += column_number(query, 7);
        shares_read(database, query, 9, sum->shares);
    }
    finish_row(database, open_month, &row);
}

/* Months that writers open meanwhile wait for the next pass, so that this one ends. */
void months_close(Sweeper *sweeper)
{
    sweeper->bounds[0] =
        NUMBER(database_run(sweeper->database, "SELECT max(id) FROM open_months", NO_VALUES));
    sweeper_settle(sweeper);
    sweep(sweeper,
          &(Sweep){SKIP_TO("open_months", "id"),
                   "SELECT id FROM open_months o WHERE id BETWEEN ?1 AND min(?2, ?3) AND"
                   " (SELECT total(length(members)) FROM " OF_OPEN_MONTH ") <= " MOST_BYTES " ORDER BY 1",
                   .change = close_month, .statements = {"DELETE FROM open_months WHERE id = ?1"}});
}

gboolean months_can_answer(const ReportQuestion *question)
{
    return question->labeller->topic == TOPIC_PROGRAMS && !question->only.partition &&
           !(question->by & (BY_PARTITION | BY_SIZE | BY_NODES)) &&
           (question->period == PERIOD_WHOLE || question->period == PERIOD_MONTH);
}

static void count_set(ByteReader *reader, const Cohort *cohort, Counter *counter, Tally *tally)
{
    gint64 jobs = (gint64)byte_reader_varint(reader);
    tally_begin(tally, cohort, time_bounded((gint64)unzigzag(byte_reader_varint(reader))), jobs, 0);
    for (guint64 left = byte_reader_varint(reader); left > 0 && !reader->failed; left--) {
        Member member = {{[TOPIC_PROGRAMS] = (gint64)byte_reader_varint(reader)}};
        tally_share(tally, counter_label_member(counter, cohort, &member), share_read(reader));
    }
}

void months_count(Database *database, sqlite3_stmt *query, Counter *counter, Tally *tally)
{
    while (database_next(database, query)) {
        Cohort cohort = cohort_read(query);
        ByteReader reader = {.next = sqlite3_column_blob(query, 6)};
        reader.left = sqlite3_column_bytes(query, 6);
        while (reader.left > 0 && !reader.failed && database_goes_on(database))
            count_set(&reader, &cohort, counter, tally);
        if (reader.failed)
            database_damaged(database, "the sums of a month cannot be read");
    }
}
