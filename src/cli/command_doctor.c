#include "base/error.h"
#include "cli/doctor_mounts.h"

static gboolean perform(Call *call, GError **error)
{
    if (call->operands && *call->operands)
        return fail(error, ERROR_USAGE, "doctor takes no operand such as \"%s\"", *call->operands);
    return doctor_mounts(call, error);
}

static const Option options[] = {
    {"mounts", NULL, "check the shared mounts alone; exit with 1 if one is hung or failing"},
    {0},
};

const Command command_doctor = {"doctor", "check this node", OPERAND_OPTIONAL, "", options, perform};
