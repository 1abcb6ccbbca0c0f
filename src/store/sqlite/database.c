#include "store/sqlite/database.h"

#include "store/facts.h"

enum {
    INSTRUCTIONS_PER_LOOK = 10000, /* this and the next are between looks at the clock */
    ROWS_PER_LOOK = 16,
    STATEMENT_LIMIT = 200, /* each mix of filters makes one */
};

void database_fail(Database *database, ErrorCode code, const char *format, ...)
{
    if (database->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    database->error = g_error_new_valist(ERROR_DOMAIN, code, format, arguments);
    va_end(arguments);
}

void database_damaged(Database *database, const char *what)
{
    database_fail(
        database, ERROR_FAILED,
        "the store %s is damaged: %s (restore it from a backup, or move it away to start a new one)",
        database->path, what);
}

static const char *advice_for(int code)
{
    switch (code) {
    case SQLITE_FULL:
        return "free some space on that disk";
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        return "another program is holding it; try again";
    case SQLITE_PERM:
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        return "run as its owner, who must be able to write its directory";
    case SQLITE_IOERR:
        return "check that disk's space, quota and health";
    case SQLITE_TOOBIG:
        return "no value can be that large";
    case SQLITE_NOTADB:
        return "it is no jobtrail store: move it away, or name another directory with --data";
    default:
        return "if it stays so, restore it from a backup";
    }
}

/* Only a value that is too large is the batch's fault. Everything else may be cured, and tried again. */
static gboolean check(Database *database, int result)
{
    int code = result & 0xff;
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return TRUE;
    if (code == SQLITE_CORRUPT)
        database_damaged(database, sqlite3_errmsg(database->handle));
    int number = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(database->handle) : 0;
    database_fail(database, code == SQLITE_TOOBIG ? ERROR_INVALID : ERROR_FAILED,
                  "cannot use the store %s: %s%s%s (%s)", database->path, sqlite3_errmsg(database->handle),
                  number ? ": " : "", number ? g_strerror(number) : "", advice_for(code));
    return FALSE;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

/* Statements are long and are looked up for each row, so this reads only every few bytes. */
static guint sql_hash(const void *pointer)
{
    const char *sql = pointer;
    gsize length = strlen(sql);
    guint hash = length;
    for (gsize i = 0; i < length; i += length / 16 + 1)
        hash = hash * 33 + (guchar)sql[i];
    return hash;
}

/* SQLite would count each allocation under a lock. This has no effect once it is in use. */
static void configure_library(void)
{
    static gsize done;
    if (g_once_init_enter(&done)) {
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
        g_once_init_leave(&done, 1);
    }
}

Database *database_open(const char *path)
{
    configure_library();
    Database *database = g_new0(Database, 1);
    database->path = g_strdup(path ? path : "in memory");
    database->is_scratch = !path;
    database->deadline_us = UNKNOWN;
    database->statements = g_hash_table_new_full(sql_hash, g_str_equal, g_free, finalize);
    /* A name that starts with "file:" would be read as a URI. */
    g_autofree char *name =
        !path ? g_strdup(":memory:") : g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
    if (check(database,
              sqlite3_open_v2(name, &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
        database_set_patience(database, DATABASE_PATIENCE_MS);
    return database;
}

void database_set_patience(Database *database, int patience_ms)
{
    sqlite3_busy_timeout(database->handle, patience_ms);
}

void database_close(Database *database)
{
    g_hash_table_unref(database->statements);
    sqlite3_close(database->handle);
    g_clear_error(&database->error);
    g_free(database->path);
    g_free(database);
}

static int fail_if_late(void *pointer)
{
    Database *database = pointer;
    if (database->deadline_us == UNKNOWN || g_get_monotonic_time() < database->deadline_us)
        return FALSE;
    database_fail(database, ERROR_TIMEOUT,
                  "the question took too long (ask about fewer jobs or a shorter time)");
    return TRUE;
}

void database_set_deadline(Database *database, gint64 deadline_us)
{
    database->deadline_us = deadline_us;
    sqlite3_progress_handler(database->handle, INSTRUCTIONS_PER_LOOK,
                             deadline_us == UNKNOWN ? NULL : fail_if_late, database);
}

gboolean database_goes_on(Database *database)
{
    return !database->error && (database->steps++ % ROWS_PER_LOOK != 0 || !fail_if_late(database));
}

void database_script(Database *database, const char *sql)
{
    if (!database->error)
        check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static int bind_value(sqlite3_stmt *statement, int index, const Value *value, sqlite3_destructor_type keeping)
{
    if (value->text)
        return sqlite3_bind_text(statement, index, value->text, -1, keeping);
    if (value->bytes) {
        gsize size;
        const void *data = g_bytes_get_data(value->bytes, &size);
        return sqlite3_bind_blob64(statement, index, size ? data : "", size, keeping);
    }
    if (value->number != UNKNOWN)
        return sqlite3_bind_int64(statement, index, value->number);
    return sqlite3_bind_null(statement, index);
}

static sqlite3_stmt *prepare(Database *database, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (statement)
        sqlite3_reset(statement);
    else if (check(database, sqlite3_prepare_v3(database->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                &statement, NULL)))
        g_hash_table_insert(database->statements, g_strdup(sql), statement);
    return statement;
}

static sqlite3_stmt *start(Database *database, const char *sql, Values values,
                           sqlite3_destructor_type keeping)
{
    sqlite3_stmt *statement = database->error ? NULL : prepare(database, sql);
    gsize wanted = statement ? sqlite3_bind_parameter_count(statement) : 0;
    for (gsize i = 0; i < wanted; i++) {
        int result =
            bind_value(statement, (int)i + 1,
                       values.items && i < values.count ? &values.items[i] : &NUMBER(UNKNOWN), keeping);
        if (result != SQLITE_OK)
            check(database, result);
    }
    return statement;
}

sqlite3_stmt *database_query(Database *database, const char *sql, Values values)
{
    return start(database, sql, values, SQLITE_TRANSIENT);
}

gboolean database_next(Database *database, sqlite3_stmt *query)
{
    if (!database_goes_on(database))
        return FALSE;
    int result = sqlite3_step(query);
    return check(database, result) && result == SQLITE_ROW;
}

/* The values outlast the statement's run, so they need no copies. */
gint64 database_run(Database *database, const char *sql, Values values)
{
    sqlite3_stmt *query = start(database, sql, values, SQLITE_STATIC);
    gint64 number = database_next(database, query) ? column_number(query, 0) : UNKNOWN;
    sqlite3_reset(query);
    return number;
}

gint64 database_insert(Database *database, const char *sql, Values values)
{
    database_run(database, sql, values);
    return database->error ? UNKNOWN : sqlite3_last_insert_rowid(database->handle);
}

gint64 column_number(sqlite3_stmt *query, int column)
{
    return sqlite3_column_type(query, column) == SQLITE_NULL ? UNKNOWN : sqlite3_column_int64(query, column);
}

const char *column_text(sqlite3_stmt *query, int column)
{
    return (const char *)sqlite3_column_text(query, column);
}

GBytes *column_bytes(sqlite3_stmt *query, int column)
{
    if (sqlite3_column_type(query, column) == SQLITE_NULL)
        return NULL;
    const void *data = sqlite3_column_blob(query, column);
    return g_bytes_new(data, sqlite3_column_bytes(query, column));
}

static int by_id(const void *a, const void *b)
{
    return compare_numbers(*(const gint64 *)a, *(const gint64 *)b);
}

void ids_make_unique(GArray *ids)
{
    g_array_sort(ids, by_id);
    guint kept = 0;
    gint64 last = UNKNOWN;
    for (guint i = 0; i < ids->len; i++) {
        gint64 id = g_array_index(ids, gint64, i);
        if (id != last)
            g_array_index(ids, gint64, kept++) = last = id;
    }
    g_array_set_size(ids, kept);
}

/* A statement that was left between rows would hold its snapshot, and the log could never be emptied. */
static void reset_statements(Database *database)
{
    for (sqlite3_stmt *statement = NULL; (statement = sqlite3_next_stmt(database->handle, statement));) {
        if (sqlite3_stmt_busy(statement))
            sqlite3_reset(statement);
    }
}

gboolean database_end(Database *database, GError **error)
{
    gint64 deadline_us = database->deadline_us;
    database->deadline_us = UNKNOWN; /* the transaction must end, however late */
    if (database->handle) {
        reset_statements(database);
        if (!sqlite3_get_autocommit(database->handle))
            database_run(database, "COMMIT", NO_VALUES);
        if (!sqlite3_get_autocommit(database->handle))
            sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
        if (g_hash_table_size(database->statements) > STATEMENT_LIMIT)
            g_hash_table_remove_all(database->statements);
    }
    database->deadline_us = deadline_us;
    database->steps = 0;
    if (!database->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&database->error));
    return FALSE;
}
