#include "base/error.h"
#include "cli/call.h"

static gboolean perform(G_GNUC_UNUSED Call *call, GError **error)
{
    return fail(error, ERROR_FAILED, "this command is not built yet");
}

const Command command_diff = {"diff", "not built yet", OPERAND_OPTIONAL, "", NULL, perform, TRUE};
