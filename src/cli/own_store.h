/* For the commands that work on the store itself, and ask no questions. */
#pragma once

#include "cli/call.h"

/* Sets the call's store. Only its owner and root may. */
gboolean own_store_open(Call *call, StoreAccess access, GError **error);
