/* Tells libraries, modules and the like from a job's own files, by their paths alone. */
#pragma once

#include <glib.h>

/* The length of the directory at the start of `path` that holds nothing but installed software, or 0. */
gsize software_tree_length(const char *path);

/* Whether a file has a library's or a compiled module's name, wherever it is. */
gboolean software_has_name(const char *path);

/* Whether it is right in a directory named bin or sbin, where a search along PATH would look. */
gboolean software_is_command(const char *path);
