/* A copy is made and checked in a directory beside its place, and then renamed. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "store/sqlite/private.h"
#include "store/upkeep.h"

static gboolean is_free(const char *directory, GError **error)
{
    struct stat status;
    if (lstat(directory, &status) != 0)
        return TRUE;
    g_autoptr(GDir) entries = S_ISDIR(status.st_mode) ? g_dir_open(directory, 0, NULL) : NULL;
    return (entries && !g_dir_read_name(entries)) ||
           fail(error, ERROR_FAILED, "%s is there already (name a new directory; a backup replaces nothing)",
                directory);
}

/* In one step, and so from one snapshot. In several, each write to the store would start it again. */
static void copy_pages(Database *from, Database *to)
{
    sqlite3_backup *backup =
        from->error || to->error ? NULL : sqlite3_backup_init(to->handle, "main", from->handle, "main");
    int result = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE)
        database_fail(from, ERROR_FAILED, "cannot copy the store %s to %s: %s (check the space on that disk)",
                      from->path, to->path, sqlite3_errstr(result));
}

static void check_copy(Database *store, Database *copy)
{
    sqlite3_stmt *query = database_query(copy, "PRAGMA integrity_check(1)", NO_VALUES);
    if (database_next(copy, query) && g_strcmp0(column_text(query, 0), "ok") != 0)
        database_damaged(store, column_text(query, 0));
}

static gboolean write_copy(Store *store, const char *path, GError **error)
{
    if (!file_replace(path, "", 0, FILE_ATOMIC, error))
        return FALSE;
    Database *copy = database_open(path);
    store_begin(store, STORE_READ);
    copy_pages(store->database, copy);
    gboolean done = database_end(store->database, error);
    if (done)
        check_copy(store->database, copy);
    done = done && database_end(store->database, error) && database_end(copy, error);
    database_close(copy);
    return done;
}

static gboolean settle(const char *path, const struct stat *owner)
{
    auto_descriptor file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && (!owner || fchown(file, owner->st_uid, owner->st_gid) == 0) && fsync(file) == 0;
}

static gboolean put_in_place(Store *store, const char *draft, const char *file, const char *directory,
                             GError **error)
{
    struct stat status;
    const struct stat *owner = geteuid() == 0 && stat(store->database->path, &status) == 0 ? &status : NULL;
    g_autofree char *parent = g_path_get_dirname(directory);
    if (settle(file, owner) && settle(draft, owner) && rename(draft, directory) == 0 && settle(parent, NULL))
        return TRUE;
    fail_errno(error, "cannot put the backup in %s", directory);
    return error_advise(error, "name a new directory, on a disk with room");
}

gboolean sqlite_back_up(Store *store, const char *directory, GError **error)
{
    g_autofree char *place = g_strdup(directory);
    for (gsize length = strlen(place); length > 1 && place[length - 1] == '/';)
        place[--length] = '\0';
    g_autofree char *draft = g_strconcat(place, ".partial-XXXXXX", NULL);
    if (!is_free(place, error))
        return FALSE;
    if (!g_mkdtemp_full(draft, 0700)) {
        fail_errno(error, "cannot make the directory %s", place);
        return error_advise(error, "name one in a directory that you can write");
    }
    g_autofree char *name = g_path_get_basename(store->database->path);
    g_autofree char *file = g_build_filename(draft, name, NULL);
    if (write_copy(store, file, error) && put_in_place(store, draft, file, place, error))
        return TRUE;
    directory_remove(draft);
    return FALSE;
}
