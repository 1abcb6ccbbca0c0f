/* One job's page of the dashboard, as one file. */
#pragma once

#include "cli/call.h"

/* Writes the call's job to the file that --html names. */
gboolean job_file_write(Call *call, GError **error);
