#include "base/error.h"
#include "cli/own_store.h"
#include "store/upkeep.h"

static gboolean perform(Call *call, GError **error)
{
    const char *directory = call->operands[0];
    if (!directory || !*directory)
        return fail(error, ERROR_USAGE, "backup needs a new directory (write jobtrail backup DIR)");
    if (!own_store_open(call, STORE_READ, error) || !store_back_up(call->store, directory, error))
        return FALSE;
    g_autoptr(json_t) document = json_object();
    json_put_text(document, "directory", directory);
    if (!call_put_data(call, document, "directory"))
        g_string_append(call->page->text,
                        "The backup is complete and checked; name it with --data to use it.\n");
    return TRUE;
}

const Command command_backup = {
    "backup",           "copy the store, also while it is in use", OPERAND_OPTIONAL, "DIR", NULL, perform,
    .local_only = TRUE,
};
