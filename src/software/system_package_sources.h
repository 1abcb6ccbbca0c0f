/* The package databases behind system_package_of. */
#pragma once

#include <glib.h>

/* FALSE also where dpkg is installed but manages nothing. */
gboolean dpkg_is_used(const char *database);

/* `architecture` may be NULL. */
char *dpkg_version_of(const char *database, const char *name, const char *architecture);

gboolean dpkg_package_of(const char *database, const char *path, char **name, char **version);

/* A NULL `database` is the system's. */
gboolean rpm_package_of(const char *program, const char *database, const char *path, char **name,
                        char **version);

/* The conda environment that has the program, or NULL. */
char *conda_prefix_of(const char *program);

/* The version has the build behind it, as in 2024.2-nompi_0. */
gboolean conda_package_of(const char *prefix, const char *path, char **name, char **version);
