/* Reads the jobs that find.c has chosen. */
#include "store/sqlite/assessments.h"
#include "store/sqlite/files.h"
#include "store/sqlite/private.h"
#include "store/sqlite/samples.h"

#define BY_PATH "WHERE s.bound_to = ? ORDER BY t.path, s.node, s.first_seen_us, t.run"

static void load_usage(Database *database, gint64 id, Job *job)
{
    sqlite3_stmt *query = database_query(
        database,
        "SELECT cpu_us, all_read_bytes, all_write_bytes, block_read_bytes, block_write_bytes, "
        "peak_memory_bytes,"
        " read_bytes, write_bytes FROM stays s JOIN node_totals t ON t.stay = s.id WHERE s.bound_to = ?",
        VALUES(NUMBER(id)));
    while (database_next(database, query)) {
        Usage usage = {column_number(query, 0), column_number(query, 1), column_number(query, 2),
                       column_number(query, 3), column_number(query, 4)};
        usage_add(&job->usage, &usage);
        job->peak_memory_bytes = known_max(job->peak_memory_bytes, column_number(query, 5));
        job->read_bytes = known_sum(job->read_bytes, column_number(query, 6));
        job->write_bytes = known_sum(job->write_bytes, column_number(query, 7));
    }
}

static Job *load_state(Database *database, gint64 id)
{
    Job *job = job_new();
    sqlite3_stmt *query = table_select(database, TABLE_JOBS, "WHERE id = ?", VALUES(NUMBER(id)));
    if (database_next(database, query)) {
        job->state = table_record(TABLE_JOBS, query);
        job->attempts = table_extra(TABLE_JOBS, query, JOB_ATTEMPTS);
    } else {
        database_damaged(database, "an index names a job that is missing");
    }
    return job;
}

Job *load_summary(Database *database, gint64 id)
{
    Job *job = load_state(database, id);
    load_usage(database, id, job);
    return job;
}

static void load_executables(Database *database, gint64 id, Job *job)
{
    table_read_all(database, TABLE_EXECUTABLES, BY_PATH, VALUES(NUMBER(id)), job->executables);
}

static void load_totals(Database *database, const Viewer *viewer, gint64 id, Job *job)
{
    table_read_all(database, TABLE_NODE_TOTALS,
                   "WHERE s.bound_to = ? ORDER BY s.node, s.first_seen_us, t.run", VALUES(NUMBER(id)),
                   job->nodes);
    load_executables(database, id, job);
    table_read_all(database, TABLE_MOUNTS, BY_PATH, VALUES(NUMBER(id)), job->mounts);
    table_read_all(database, TABLE_GPUS,
                   "WHERE s.bound_to = ? ORDER BY s.node, t.uuid, s.first_seen_us, t.run", VALUES(NUMBER(id)),
                   job->gpus);
    gaps_load(database, viewer, id, job->gaps);
    job->kept_processes = processes_count(database, id);
    job->lacks_submission =
        database_run(database, "SELECT submission FROM jobs WHERE id = ?", VALUES(NUMBER(id))) == UNKNOWN;
}

static void load_packages(Database *database, gint64 id, Job *job)
{
    table_read_all(database, TABLE_PACKAGES,
                   "WHERE s.bound_to = ?"
                   " ORDER BY t.language, t.name, t.path, t.version, t.executable, s.node, s.first_seen_us",
                   VALUES(NUMBER(id)), job->packages);
}

static void load_uses(Database *database, gint64 id, Job *job)
{
    table_read_all(database, TABLE_USES, BY_PATH, VALUES(NUMBER(id)), job->uses);
    load_packages(database, id, job);
}

#define USES_WITH(libraries, modules, build_ids)                                                             \
    "SELECT path, system_package, system_version, " libraries ", " modules ", " build_ids                    \
    " FROM stays s JOIN uses t ON t.stay = s.id " BY_PATH

static void load_topic_uses(Database *database, gint64 id, Topic topic, Job *job)
{
    static const char *const queries[TOPIC_COUNT] = {
        [TOPIC_PROGRAMS] = USES_WITH("NULL", "NULL", "NULL"),
        [TOPIC_LIBRARIES] = USES_WITH(LIST_CONTENT("t.libraries"), "NULL", "NULL"),
        [TOPIC_MODULES] = USES_WITH("NULL", LIST_CONTENT("t.modules"), "NULL"),
        [TOPIC_PACKAGES] = USES_WITH("NULL", "NULL", "NULL"),
        [TOPIC_COMPILERS] = USES_WITH("NULL", "NULL", LIST_CONTENT("t.build_ids")),
    };
    sqlite3_stmt *query = database_query(database, queries[topic], VALUES(NUMBER(id)));
    while (database_next(database, query)) {
        UsesRecord *uses = record_new(RECORD_USES);
        uses->path = g_strdup(column_text(query, 0));
        uses->system_package = g_strdup(column_text(query, 1));
        uses->system_version = g_strdup(column_text(query, 2));
        uses->libraries = column_bytes(query, 3);
        uses->modules = column_bytes(query, 4);
        uses->build_ids = column_bytes(query, 5);
        g_ptr_array_add(job->uses, uses);
    }
}

Job *load_topic(Database *database, gint64 id, Topic topic)
{
    Job *job = load_summary(database, id);
    load_executables(database, id, job);
    load_topic_uses(database, id, topic, job);
    load_packages(database, id, job);
    return job;
}

/* Thousands of nodes or imported runs mostly say the same, and this is read again whenever the job changes.
 */
static void load_distinct_uses(Database *database, gint64 id, Job *job)
{
    table_read_all(database, TABLE_USES,
                   "WHERE s.bound_to = ? GROUP BY t.path, t.system_package, t.system_version, t.build_ids,"
                   " t.libraries, t.modules, t.environments, t.scripts, t.containers"
                   " ORDER BY t.path, min(s.node), min(s.first_seen_us), min(t.run)",
                   VALUES(NUMBER(id)), job->uses);
    table_read_all(database, TABLE_PACKAGES,
                   "WHERE s.bound_to = ? GROUP BY t.language, t.name, t.version, t.executable",
                   VALUES(NUMBER(id)), job->packages);
}

Job *load_programs(Database *database, gint64 id)
{
    Job *job = load_summary(database, id);
    load_executables(database, id, job);
    load_distinct_uses(database, id, job);
    return job;
}

static Job *load_without_links(Database *database, const Viewer *viewer, gint64 id, JobParts parts)
{
    Job *job = load_summary(database, id);
    g_autoptr(Blobs) blobs = blobs_new(database);
    if (parts & JOB_PART_SUBMISSION) {
        gint64 submission =
            database_run(database, "SELECT submission FROM jobs WHERE id = ?", VALUES(NUMBER(id)));
        job->submission = submissions_get(database, blobs, submission);
    }
    if (parts & JOB_PART_TOTALS)
        load_totals(database, viewer, id, job);
    if (parts & JOB_PART_PROCESSES)
        table_read_all(database, TABLE_PROCESSES,
                       "WHERE s.bound_to = ? ORDER BY s.node, s.first_seen_us, t.number", VALUES(NUMBER(id)),
                       job->processes);
    if (parts & JOB_PART_ENVIRONMENTS)
        environments_load(database, blobs, id, job->environments);
    if (parts & JOB_PART_SAMPLES)
        samples_load(database, id, job);
    if (parts & JOB_PART_FILES)
        files_load(database, id, job);
    if (parts & JOB_PART_ERROR_OUTPUT)
        error_outputs_load(database, id, job->error_outputs);
    if (parts & JOB_PART_FINDINGS)
        assessments_load(database, id, job);
    if (parts & JOB_PART_SOFTWARE)
        load_uses(database, id, job);
    return job;
}

Job *load_job(Database *database, const Viewer *viewer, gint64 id, JobParts parts)
{
    Job *job = load_without_links(database, viewer, id, parts);
    if (parts & JOB_PART_SOFTWARE)
        links_load(database, viewer, id, job);
    return job;
}

/* No finding rests on links, of which a build has hundreds. */
Job *sqlite_load_job(Store *store, const Viewer *viewer, const JobSelector *selector, JobParts parts,
                     GError **error)
{
    store_begin(store, STORE_READ);
    gint64 id = find_job(store, viewer, selector);
    g_autoptr(Job) job =
        (store->assessed_job == UNKNOWN ? load_job : load_without_links)(store->database, viewer, id, parts);
    return database_end(store->database, error) ? g_steal_pointer(&job) : NULL;
}

GPtrArray *sqlite_list_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error)
{
    store_begin(store, STORE_READ);
    g_autoptr(GArray) ids = find_jobs(store->database, viewer, filter);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    for (guint i = 0; i < ids->len; i++)
        g_ptr_array_add(jobs, load_summary(store->database, g_array_index(ids, gint64, i)));
    return database_end(store->database, error) ? g_steal_pointer(&jobs) : NULL;
}

gboolean sqlite_visit_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, JobParts parts,
                           JobVisitor *visit, void *context, GError **error)
{
    Database *database = store->database;
    store_begin(store, STORE_READ);
    g_autoptr(GArray) ids = find_jobs(database, viewer, filter);
    gboolean going = TRUE;
    for (guint i = 0; going && i < ids->len; i++) {
        g_autoptr(Job) job = load_job(database, viewer, g_array_index(ids, gint64, i), parts);
        going = !database->error && visit(context, job, &database->error);
    }
    return database_end(database, error);
}
