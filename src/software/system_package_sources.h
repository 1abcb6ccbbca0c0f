/* The package databases behind system_package_of. */
#pragma once

#include <glib.h>

/* FALSE also where dpkg is installed but manages nothing. */
gboolean dpkg_is_used(const char *database);

gboolean dpkg_package_of(const char *database, const char *path, char **name, char **version);

/* A NULL `database` is the system's. */
gboolean rpm_package_of(const char *program, const char *database, const char *path, char **name,
                        char **version);
