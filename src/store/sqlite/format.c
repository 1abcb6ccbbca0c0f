#include "store/sqlite/format.h"

#include "store/sqlite/format_findings.h"
#include "store/sqlite/format_months.h"
#include "store/sqlite/format_storage.h"

enum {
    APPLICATION_ID = 0x4a74726c, /* "Jtrl" */
};

/* A column that holds a record's field has that field's name: see table.h. */
#define HEAD "cluster TEXT, job TEXT, node TEXT, first_seen_us INT, time_us INT"
#define OF_STAY "id INTEGER PRIMARY KEY, stay INT NOT NULL, time_us INT"
#define USAGE                                                                                                \
    "cpu_us INT, all_read_bytes INT, all_write_bytes INT, block_read_bytes INT,"                             \
    " block_write_bytes INT"
#define STATE                                                                                                \
    HEAD ", scheduler TEXT, source INT, attempt INT, alias TEXT, submission_job TEXT, name TEXT, user TEXT," \
         " uid INT, account TEXT, \"partition\" TEXT, qos TEXT, state INT, scheduler_state TEXT,"            \
         " reason TEXT, requeued INT, exit_code INT, signal INT, submitted_us INT, started_us INT,"          \
         " ended_us INT, nodes BLOB, node_count INT, cpus INT, memory_bytes INT, gpus INT,"                  \
         " time_limit_us INT, command BLOB, directory TEXT, stdout_path TEXT, stderr_path TEXT"

/* clang-format off */
static const char version_1[] =
    /* With a base, the data is a difference from that blob. A family marks one that may serve as a base. */
    "CREATE TABLE blobs (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, base INT, family TEXT,"
    " data BLOB NOT NULL);"
    "CREATE INDEX blobs_by_family ON blobs (family) WHERE family IS NOT NULL;"
    "CREATE INDEX blobs_by_base ON blobs (base) WHERE base IS NOT NULL;"

    /* Here and in stays, expired has a bit for each DataKind that retention has taken. */
    "CREATE TABLE submissions (id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, job TEXT NOT NULL,"
    " time_us INT NOT NULL, script INT, environment INT, uid INT, expired INT NOT NULL DEFAULT 0,"
    " UNIQUE (job, cluster, time_us));"
    "CREATE INDEX submissions_by_script ON submissions (script) WHERE script IS NOT NULL;"
    "CREATE INDEX submissions_by_environment ON submissions (environment) WHERE environment IS NOT NULL;"

    "CREATE TABLE states (id INTEGER PRIMARY KEY, " STATE ");"
    "CREATE INDEX states_by_job ON states (job, cluster, submitted_us);"
    "CREATE INDEX states_by_submission ON states (submission_job, cluster) WHERE submission_job <> job;"

    /* scheduler, uid and ended_us sum up its node_totals. bound_to is a row of jobs. */
    "CREATE TABLE stays (id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, job TEXT NOT NULL,"
    " node TEXT NOT NULL, first_seen_us INT NOT NULL, scheduler TEXT, uid INT, ended_us INT, bound_to INT,"
    " environments_cut INT, expired INT NOT NULL DEFAULT 0, UNIQUE (job, cluster, first_seen_us, node));"
    "CREATE INDEX stays_by_binding ON stays (bound_to);"
    "CREATE INDEX stays_open ON stays (ended_us) WHERE ended_us IS NULL;"

    "CREATE TABLE node_totals (" OF_STAY ", run INT, scheduler TEXT, uid INT, kernel TEXT, processor TEXT,"
    " capture TEXT, " USAGE ", unattributed_cpu_us INT, processes INT, oom_kills INT,"
    " peak_memory_bytes INT, memory_limit_bytes INT, read_bytes INT, write_bytes INT, node_energy_uj INT,"
    " energy_share_uj INT, ended_us INT);"
    "CREATE INDEX node_totals_by_key ON node_totals (stay, run);"

    "CREATE TABLE executables (" OF_STAY ", run INT, path TEXT, runs INT, failures INT, " USAGE ","
    " peak_memory_bytes INT, core_us INT);"
    "CREATE INDEX executables_by_key ON executables (stay, run, path);"

    /* In uses and links, the column of a list holds the id of one of these. For doomed, see reclaim.c. */
    "CREATE TABLE lists (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, doomed INT, data BLOB NOT NULL);"

    "CREATE TABLE uses (" OF_STAY ", run INT, path TEXT, system_package TEXT, system_version TEXT,"
    " build_ids INT, libraries INT, modules INT, environments INT, scripts INT, containers INT);"
    "CREATE INDEX uses_by_key ON uses (stay, run, path);"

    "CREATE TABLE packages (" OF_STAY ", executable TEXT, language TEXT, name TEXT, version TEXT, path TEXT);"
    "CREATE INDEX packages_by_key ON packages (stay, name);"

    /* The last three columns are filled in when its job is removed. */
    "CREATE TABLE links (id INTEGER PRIMARY KEY, " HEAD ", build_id TEXT, watermark TEXT, output TEXT,"
    " directory TEXT, uid INT, user TEXT, compiler TEXT, linker TEXT, arguments INT, static_libraries INT,"
    " shared_libraries INT, functions INT, modules INT, job_account TEXT, job_partition TEXT, job_cpus INT);"
    "CREATE INDEX links_by_key ON links (build_id, output, watermark, job);"
    "CREATE INDEX links_by_watermark ON links (watermark) WHERE watermark IS NOT NULL;"
    "CREATE INDEX links_by_job ON links (job, cluster) WHERE job IS NOT NULL;"
    "CREATE INDEX links_by_time ON links (time_us);"

    "CREATE TABLE processes (" OF_STAY ", number INT, parent_number INT, pid INT, parent_pid INT, uid INT,"
    " step TEXT, executable TEXT, arguments BLOB, directory TEXT, forked INT, started_us INT, ended_us INT, "
    USAGE ", peak_memory_bytes INT, outcome INT, exit_code INT, signal INT, killer INT, killer_uid INT,"
    " killer_pid INT, killer_executable TEXT);"
    "CREATE INDEX processes_by_key ON processes (stay, number);"

    /* environment is the compressed difference from the blob `base`. */
    "CREATE TABLE environments (" OF_STAY ", process_number INT, step TEXT, executable TEXT,"
    " starts_step INT, base INT, environment BLOB);"
    "CREATE INDEX environments_by_key ON environments (stay, process_number);"
    "CREATE INDEX environments_by_base ON environments (base);"

    "CREATE TABLE error_outputs (" OF_STAY ", step TEXT, path TEXT, size_bytes INT, tail BLOB);"
    "CREATE INDEX error_outputs_by_key ON error_outputs (stay, step);"

    /* See samples.h. A block's last_us covers the blocks before it too. begun_us is by the store's clock. */
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, previous INT, last_us INT NOT NULL, data BLOB NOT NULL);"
    "CREATE TABLE block_chains (stay INTEGER PRIMARY KEY, oldest INT NOT NULL, newest INT NOT NULL,"
    " blocks INT NOT NULL, bytes INT NOT NULL, first_us INT NOT NULL, last_us INT NOT NULL,"
    " begun_us INT NOT NULL);"
    "CREATE INDEX block_chains_by_age ON block_chains (oldest);"
    "CREATE TABLE chunks (id INTEGER PRIMARY KEY, stay INT NOT NULL, of_tasks INT NOT NULL, hour INT NOT NULL,"
    " last_us INT NOT NULL, thinned INT NOT NULL DEFAULT 0, data BLOB NOT NULL, UNIQUE (stay, of_tasks, hour));"

    "CREATE TABLE gpus (" OF_STAY ", run INT, uuid TEXT, model TEXT, allocated INT, shared INT,"
    " measured_us INT, busy_us INT, peak_memory_bytes INT, capacity_bytes INT, energy_uj INT);"
    "CREATE INDEX gpus_by_key ON gpus (stay, run, uuid);"

    STORAGE_TABLES

    /* first_us is the earliest time_us that its key was seen with, and since_us when that loss began. */
    "CREATE TABLE gaps (id INTEGER PRIMARY KEY, " HEAD ", run INT, cause TEXT, detail TEXT, count INT,"
    " first_us INT, since_us INT);"
    "CREATE INDEX gaps_by_key ON gaps (job, cluster, node, first_seen_us, run, cause);"
    "CREATE INDEX gaps_by_time ON gaps (time_us) WHERE job IS NULL;"

    /* Records that this release cannot place. Each is a blob that holds its line of the wire form. */
    "CREATE TABLE unplaced (line INTEGER PRIMARY KEY);"

    /* The jobs that were taken out, so that their records are not taken in again. */
    "CREATE TABLE removed (job TEXT NOT NULL, cluster TEXT NOT NULL, since_us INT NOT NULL,"
    " until_us INT NOT NULL, PRIMARY KEY (job, cluster, since_us, until_us)) WITHOUT ROWID;"

    /* One row: the time that retention goes by, and the latest in removed. */
    "CREATE TABLE upkeep (clock_us INT, removed_until_us INT);"
    "INSERT INTO upkeep DEFAULT VALUES;"

    /* The rest follows from the facts above. A row of jobs is an attempt. */
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, " STATE ", generation INT NOT NULL, attempts INT NOT NULL,"
    " began_us INT NOT NULL, queued_us INT NOT NULL, left_us INT NOT NULL, submission INT);"
    "CREATE INDEX jobs_by_id ON jobs (job, cluster);"
    "CREATE INDEX jobs_by_time ON jobs (queued_us);"
    "CREATE INDEX jobs_by_state ON jobs (state, left_us);"
    "CREATE INDEX jobs_by_alias ON jobs (alias) WHERE alias IS NOT NULL;"
    "CREATE INDEX jobs_by_uid ON jobs (uid, queued_us) WHERE uid IS NOT NULL;"
    "CREATE INDEX jobs_by_user ON jobs (user, queued_us) WHERE user IS NOT NULL;"
    "CREATE INDEX jobs_by_account ON jobs (account, queued_us) WHERE account IS NOT NULL;"
    "CREATE TABLE job_nodes (node TEXT NOT NULL, job INT NOT NULL, PRIMARY KEY (node, job)) WITHOUT ROWID;"

    /* See rollups.h. In job_shares, a job that is still running has nothing but its id, and one
     * that was removed has an id below 0. */
    "CREATE TABLE programs (id INTEGER PRIMARY KEY, path TEXT, system_package TEXT, system_version TEXT,"
    " doomed INT);"
    "CREATE INDEX programs_by_path ON programs (path);"
    "CREATE TABLE job_shares (job INTEGER PRIMARY KEY, rollup INT, time_us INT, shares BLOB);"
    "CREATE INDEX job_shares_by_rollup ON job_shares (rollup);"
    "CREATE TABLE rollups (id INTEGER PRIMARY KEY, day INT NOT NULL, cluster TEXT NOT NULL, uid INT,"
    " user TEXT, account TEXT, \"partition\" TEXT, size INT, nodes INT, hash INT NOT NULL, jobs INT NOT NULL,"
    " last_us INT, members BLOB NOT NULL, shares BLOB);"
    "CREATE INDEX rollups_by_day ON rollups (day);"
    "CREATE INDEX rollups_by_uid ON rollups (uid, day, hash);"

    MONTH_TABLES
    FINDINGS_TABLES;
/* clang-format on */

const char *const format_steps[] = {version_1, NULL};

static gint64 count_steps(const char *const *steps)
{
    return g_strv_length((char **)steps);
}

static gboolean is_empty(Database *database)
{
    return database_run(database, "SELECT count(*) FROM sqlite_master", NO_VALUES) == 0;
}

gint64 format_version(Database *database, const char *const *steps)
{
    gint64 application = database_run(database, "PRAGMA application_id", NO_VALUES);
    gint64 version = database_run(database, "PRAGMA user_version", NO_VALUES);
    if (application == 0 && version == 0 && is_empty(database))
        return 0;
    if (database->error)
        return UNKNOWN;
    if (application != APPLICATION_ID || version < 1)
        database_fail(database, ERROR_FAILED,
                      "%s is no jobtrail store (move it away, or name another directory with --data)",
                      database->path);
    else if (version > count_steps(steps))
        database_fail(database, ERROR_FAILED,
                      "the store %s has format %" G_GINT64_FORMAT
                      ", and this release reads up to %" G_GINT64_FORMAT
                      " (use the newer jobtrail that wrote it)",
                      database->path, version, count_steps(steps));
    return database->error ? UNKNOWN : version;
}

gboolean format_migrate(Database *database, const char *const *steps, GError **error)
{
    /* The version is read under the lock, because another writer may be doing the same. */
    database_script(database, "BEGIN IMMEDIATE");
    for (gint64 version = format_version(database, steps); version != UNKNOWN && steps[version]; version++) {
        g_autofree char *mark =
            g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %" G_GINT64_FORMAT,
                            APPLICATION_ID, version + 1);
        database_script(database, steps[version]);
        database_script(database, mark);
    }
    return database_end(database, error);
}
