/* Opening, creating and refusing the file. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "store/sqlite/format.h"
#include "store/sqlite/private.h"

#define STORE_FILE "store.sqlite"
#define CREATION_PATIENCE_US (30 * SECOND_US)

/* FULL, because the journal forgets a batch once it is committed here. */
static const char settings[] = "PRAGMA cache_size = -1024; PRAGMA synchronous = FULL;"
                               "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;"
                               "PRAGMA journal_size_limit = 8388608";

/* A server writes the rows of all running jobs again and again, and they should stay in memory. A longer log
 * also lets one checkpoint stand for many writes of a page. */
#define BUSY_BATCH_RECORDS 10000
static const char busy_settings[] = "PRAGMA cache_size = -131072; PRAGMA wal_autocheckpoint = 32768;"
                                    "PRAGMA journal_size_limit = 268435456";

static gboolean fail_missing(GError **error, const char *directory)
{
    return fail(error, ERROR_NOT_FOUND,
                "there is no store in %s (record a job first, or name another directory with --data)",
                directory);
}

/* SQLite would make it readable by all, and gives its other files the same mode. Closing a file drops every
 * lock that this process has on it, so no other thread may get to open it in between. */
static gboolean create_private(const char *directory, const char *path, GError **error)
{
    static GMutex creating;
    if (!directory_make_private(directory, error))
        return FALSE;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&creating);
    auto_descriptor file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 || errno == EEXIST)
        return TRUE;
    fail_errno(error, "cannot create the store %s", path);
    return error_advise(error, "name a directory that you can write with --data");
}

static gboolean check_file(const char *directory, const char *path, StoreAccess access, GError **error)
{
    if (faccessat(AT_FDCWD, path, access == STORE_READ ? R_OK : R_OK | W_OK, AT_EACCESS) != 0) {
        if (errno == ENOENT || errno == ENOTDIR)
            return fail_missing(error, directory);
        fail_errno(error, "cannot open the store %s", path);
        return error_advise(error, "run as its owner, or name another directory with --data");
    }
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           fail(error, ERROR_FAILED,
                "%s is no jobtrail store (move it away, or name another directory with --data)", path);
}

/* SQLite does not wait for the lock that this takes, so racing creators must try again. */
static void start_logging(Database *database)
{
    gint64 deadline_us = g_get_monotonic_time() + CREATION_PATIENCE_US;
    const char *sql = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL";
    while (sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_BUSY &&
           g_get_monotonic_time() < deadline_us)
        g_usleep(g_random_int_range(1, 20) * MILLISECOND_US);
    database_script(database, "PRAGMA journal_mode = WAL");
}

static gint64 latest_version(void)
{
    return g_strv_length((char **)format_steps);
}

static gboolean reach_latest_version(Store *store, const char *directory, GError **error)
{
    Database *database = store->database;
    database_script(database, "BEGIN");
    gint64 version = format_version(database, format_steps);
    if (!database_end(database, error))
        return FALSE;
    database_script(database, settings);
    if (version == latest_version())
        return database_end(database, error);
    if (store->access != STORE_WRITE && version == 0)
        return fail_missing(error, directory);
    if (store->access == STORE_READ)
        return fail(
            error, ERROR_FAILED,
            "the store %s has an older format (start this release's agent or `jobtrail run` to upgrade it)",
            database->path);
    if (version == 0)
        start_logging(database);
    return format_migrate(database, format_steps, error);
}

/* Closing moves the log into the file and removes it. A reader, or a writer that refuses the file, does so
 * only with the empty log that it made itself. */
static void allow_checkpoint(Database *database, gboolean allowed)
{
    if (database->handle)
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !allowed, NULL);
}

#define SQLITE_MEMBER(name) sqlite_##name,
static const StoreType sqlite_type = {STORE_FUNCTIONS(SQLITE_MEMBER)};

static Store *store_new(StoreAccess access)
{
    Store *store = g_new(Store, 1);
    *store = (Store){&sqlite_type, .access = access, .assessed_job = UNKNOWN, .stale_below = UNKNOWN};
    return store;
}

Store *sqlite_open_scratch(void)
{
    Store *store = store_new(STORE_WRITE);
    store->busy = TRUE;
    store->database = database_open(NULL);
    database_script(store->database, "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = OFF");
    format_migrate(store->database, format_steps, NULL); /* if that fails, so does each use */
    find_prepare(store->database);
    lists_prepare(store->database);
    return store;
}

Store *sqlite_open(const char *data_directory, StoreAccess access, GError **error)
{
    g_autofree char *path = g_build_filename(data_directory, STORE_FILE, NULL);
    if (access == STORE_WRITE && !create_private(data_directory, path, error))
        return NULL;
    if (!check_file(data_directory, path, access, error))
        return NULL;
    g_autoptr(Store) store = store_new(access);
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    gboolean has_log = g_file_test(log, G_FILE_TEST_EXISTS);
    store->database = database_open(path);
    allow_checkpoint(store->database, !has_log);
    if (access == STORE_READ)
        database_script(store->database, "PRAGMA query_only = ON");
    if (!reach_latest_version(store, data_directory, error))
        return NULL;
    allow_checkpoint(store->database, !has_log || access != STORE_READ);
    find_prepare(store->database);
    lists_prepare(store->database);
    return g_steal_pointer(&store);
}

void sqlite_close(Store *store)
{
    database_close(store->database);
    g_free(store);
}

void store_prepare_for(Store *store, const RecordBatch *batch)
{
    if (store->busy || batch->len < BUSY_BATCH_RECORDS)
        return;
    database_script(store->database, busy_settings);
    store->busy = TRUE;
}

void store_begin(Store *store, StoreAccess access)
{
    database_run(store->database, access == STORE_WRITE ? "BEGIN IMMEDIATE" : "BEGIN", NO_VALUES);
    if (!store->database->is_scratch)
        format_version(store->database, format_steps);
}

void sqlite_set_deadline(Store *store, gint64 deadline_us)
{
    database_set_deadline(store->database, deadline_us);
}
