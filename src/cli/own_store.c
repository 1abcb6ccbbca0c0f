#include "cli/own_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/source.h"
#include "program/paths.h"
#include "store/location.h"

/* Where root makes a store's log, SQLite gives that to the store's owner. */
gboolean own_store_open(Call *call, StoreAccess access, GError **error)
{
    g_autofree char *directory = paths_data_directory(call->data);
    struct stat status;
    if (!call_locate_store(call, directory, error))
        return FALSE;
    if (!store_is_remote(directory) && geteuid() != 0 && stat(directory, &status) == 0 &&
        status.st_uid != geteuid())
        return fail(error, ERROR_FAILED, "the store in %s is not yours (run %s as its owner, or as root)",
                    directory, call->command->name);
    call->store = store_open(directory, access, error);
    return call->store != NULL;
}
