/* Puts the preload library and the Python hook into the command's environment. */
#pragma once

#include <glib.h>

/* This process's environment, with what makes a command write notes to `drop_directory`. It adds nothing
 * where that is NULL, or where the library is not in ../lib/jobtrail from this program. */
GStrv run_preload_environment(const char *drop_directory);
