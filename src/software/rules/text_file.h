/* A file that the configuration names. */
#pragma once

#include <glib.h>

/* All of it, without a byte order mark, and turned into UTF-8 if it is UTF-16. `key` is the one in
 * [software] that names it. */
char *text_file_read(const char *path, const char *key, GError **error);
