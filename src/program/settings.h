/* The one configuration file that all the programs read. */
#pragma once

#include "base/config.h"

/* A NULL `path` means the site's file, if there is one. */
Config *settings_load(const char *path, GError **error);
