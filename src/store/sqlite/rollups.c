#include "store/sqlite/rollups.h"

#include "store/sqlite/months.h"

/* Further jobs start another row, so that summing one again stays cheap when a large array ends. */
#define MOST_JOBS "500"

#define DAMAGE "a roll-up cannot be read"

void members_read(Database *database, sqlite3_stmt *query, int column, GArray *members)
{
    ByteReader reader = {.next = sqlite3_column_blob(query, column)};
    reader.left = sqlite3_column_bytes(query, column);
    g_array_set_size(members, 0);
    while (reader.left > 0 && !reader.failed) {
        Member member;
        for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
            member.ids[topic] = (gint64)byte_reader_varint(&reader);
        g_array_append_val(members, member);
    }
    if (reader.failed)
        database_damaged(database, DAMAGE);
}

void shares_read(Database *database, sqlite3_stmt *query, int column, GArray *sums)
{
    const void *packed = sqlite3_column_blob(query, column);
    if (!shares_add(sums, packed, sqlite3_column_bytes(query, column)))
        database_damaged(database, DAMAGE);
}

gint64 programs_put(Database *database, const UsesRecord *uses)
{
    Values key = VALUES(TEXT(uses->path), TEXT(uses->system_package), TEXT(uses->system_version));
    gint64 id = shared_row_take(
        database,
        ID_OR_DOOMED " FROM programs WHERE path IS ? AND system_package IS ? AND system_version IS ?", key,
        "UPDATE programs SET doomed = NULL WHERE id = ?");
    if (id != UNKNOWN)
        return id;
    return database_insert(
        database, "INSERT INTO programs (path, system_package, system_version) VALUES (?, ?, ?)", key);
}

static GBytes *pack_members(Database *database, const GPtrArray *programs)
{
    GString *packed = g_string_new(NULL);
    for (guint i = 0; i < programs->len; i++) {
        const Program *program = programs->pdata[i];
        varint_append(packed, programs_put(database, program->uses));
        for (Topic topic = TOPIC_PROGRAMS + 1; topic < TOPIC_COUNT; topic++) {
            GBytes *items = program_items(program, topic);
            varint_append(packed, g_bytes_get_size(items) > 0 ? lists_put(database, items) : 0);
        }
    }
    return g_string_free_to_bytes(packed);
}

static gint64 find_or_add_rollup(Database *database, const JobShares *job)
{
    const Cohort *cohort = &job->cohort;
    g_autoptr(GBytes) members = pack_members(database, job->programs);
    Values key =
        VALUES(NUMBER(day_of(job->time_us)), TEXT(cohort->cluster), NUMBER(cohort->uid), TEXT(cohort->user),
               TEXT(cohort->account), TEXT(cohort->partition), NUMBER(cohort->size), NUMBER(cohort->nodes),
               NUMBER(g_bytes_hash(members)), BYTES(members));
    gint64 id =
        database_run(database,
                     "SELECT id FROM rollups INDEXED BY rollups_by_uid WHERE day = ? AND cluster = ?"
                     " AND uid IS ? AND user IS ? AND account IS ? AND \"partition\" IS ? AND size IS ?"
                     " AND nodes IS ? AND hash = ? AND members = ? AND jobs < " MOST_JOBS " ORDER BY id DESC",
                     key);
    if (id != UNKNOWN)
        return id;
    return database_insert(
        database,
        "INSERT INTO rollups (day, cluster, uid, user, account, \"partition\", size, nodes,"
        " hash, members, jobs) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        key);
}

/* Returns the roll-up that it belongs to, if any. */
static gint64 write_finished(Database *database, gint64 id)
{
    g_autoptr(Job) job = load_programs(database, id);
    if (database->error)
        return UNKNOWN;
    g_auto(JobShares) shares = job_shares(job);
    if (shares.programs->len == 0) {
        database_run(database, "DELETE FROM job_shares WHERE job = ?", VALUES(NUMBER(id)));
        return UNKNOWN;
    }
    gint64 rollup = find_or_add_rollup(database, &shares);
    g_autoptr(GBytes) packed = shares_pack(shares.shares);
    database_run(database, "INSERT OR REPLACE INTO job_shares VALUES (?, ?, ?, ?)",
                 VALUES(NUMBER(id), NUMBER(rollup), NUMBER(shares.time_us), BYTES(packed)));
    return rollup;
}

/* A job that runs changes with every batch, so it is only listed, and summed when someone asks. */
static void write_running(Database *database, gint64 job, gint64 former_rollup)
{
    database_run(database,
                 former_rollup == UNKNOWN ? "INSERT OR IGNORE INTO job_shares (job) VALUES (?)"
                                          : "INSERT OR REPLACE INTO job_shares (job) VALUES (?)",
                 VALUES(NUMBER(job)));
}

static void update_job(Database *database, gint64 job, GArray *stale_rollups)
{
    Values id = VALUES(NUMBER(job));
    gint64 rollups[] = {database_run(database, "SELECT rollup FROM job_shares WHERE job = ?", id), UNKNOWN};
    gint64 left_us = database_run(database, "SELECT left_us FROM jobs WHERE id = ?", id);
    if (left_us == UNKNOWN)
        database_run(database, "DELETE FROM job_shares WHERE job = ?", id);
    else if (left_us == G_MAXINT64)
        write_running(database, job, rollups[0]);
    else
        rollups[1] = write_finished(database, job);
    g_array_append_vals(stale_rollups, rollups, G_N_ELEMENTS(rollups));
}

static guint count_members(Database *database, gint64 rollup)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    sqlite3_stmt *query =
        database_query(database, "SELECT members FROM rollups WHERE id = ?", VALUES(NUMBER(rollup)));
    if (database_next(database, query))
        members_read(database, query, 0, members);
    sqlite3_reset(query);
    return members->len;
}

static void sum_again(Database *database, gint64 rollup)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(Share));
    shares_reset(sums, count_members(database, rollup));
    gint64 jobs = 0, last_us = UNKNOWN;
    sqlite3_stmt *query = database_query(database, "SELECT time_us, shares FROM job_shares WHERE rollup = ?",
                                         VALUES(NUMBER(rollup)));
    for (; database_next(database, query); jobs++) {
        last_us = known_max(last_us, column_number(query, 0));
        shares_read(database, query, 1, sums);
    }
    g_autoptr(GBytes) packed = shares_pack(sums);
    months_open(database, rollup);
    database_run(database,
                 jobs > 0 ? "UPDATE rollups SET jobs = ?2, last_us = ?3, shares = ?4 WHERE id = ?1"
                          : "DELETE FROM rollups WHERE id = ?1",
                 VALUES(NUMBER(rollup), NUMBER(jobs), NUMBER(last_us), BYTES(packed)));
}

void rollups_detach(Database *database, gint64 job)
{
    Values id = VALUES(NUMBER(job));
    database_run(database, "DELETE FROM job_shares WHERE job = ? AND rollup IS NULL", id);
    database_run(database,
                 "UPDATE job_shares SET job = min((SELECT min(job) FROM job_shares), 0) - 1 WHERE job = ?",
                 id);
}

void rollups_update(Database *database, const GArray *jobs)
{
    if (database->is_scratch)
        return;
    g_autoptr(GArray) stale = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < jobs->len; i++)
        update_job(database, g_array_index(jobs, gint64, i), stale);
    ids_make_unique(stale);
    for (guint i = 0; i < stale->len; i++)
        sum_again(database, g_array_index(stale, gint64, i));
}
