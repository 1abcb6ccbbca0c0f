/* jobtrail report software --html FILE */
#pragma once

#include "cli/call.h"

gboolean report_html(Call *call, GError **error);
