/* `jobtrail export --sink NAME`. */
#pragma once

#include "cli/call.h"

gboolean export_to_sink(Call *call, GError **error);
