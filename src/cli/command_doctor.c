#include "base/error.h"
#include "cli/call.h"

static gboolean perform(G_GNUC_UNUSED Call *call, GError **error)
{
    return fail(error, ERROR_USAGE, "say what to check");
}

const Command command_doctor = {"doctor", "check this node", OPERAND_OPTIONAL, "", NULL, perform};
