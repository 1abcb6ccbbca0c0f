/* jobtrail report storage. */
#pragma once

#include "cli/call.h"

gboolean report_storage(Call *call, GError **error);
