/* The one configuration file that all the programs read. */
#pragma once

#include "base/config.h"

/* A NULL `path` means the site's file, if there is one. */
Config *settings_load(const char *path, GError **error);

/* Its two halves. The second sets what holds for the whole process, and no job may be assessed meanwhile. */
Config *settings_read(const char *path, GError **error);
void settings_adopt(const Config *config);
