#include "cli/own_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "program/paths.h"

/* Where root makes a store's log, SQLite gives that to the store's owner. */
gboolean own_store_open(Call *call, StoreAccess access, GError **error)
{
    const char *name = call->command->name;
    if (call_get(call, "server"))
        return fail(error, ERROR_USAGE, "%s takes no --server (run it on the server's host, with --data)",
                    name);
    g_autofree char *directory = paths_data_directory(call->data);
    struct stat status;
    if (geteuid() != 0 && stat(directory, &status) == 0 && status.st_uid != geteuid())
        return fail(error, ERROR_FAILED, "the store in %s is not yours (run %s as its owner, or as root)",
                    directory, name);
    call->store = store_open(directory, access, error);
    return call->store != NULL;
}
