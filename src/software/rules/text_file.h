/* A file that the configuration names. */
#pragma once

#include <glib.h>

/* All of it, as saved_text_decode gives it. `key` is the one in [software] that names it. */
char *text_file_read(const char *path, const char *key, GError **error);
