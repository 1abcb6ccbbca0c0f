/* Makes, reads and compares the server's secrets. */
#pragma once

#include <glib.h>

/* 256 random bits, in hexadecimal. */
char *secret_new(GError **error);

/* Makes a private file with a new one, unless there is a file. `what` names it in the log. */
gboolean secret_create_file(const char *path, const char *what, GError **error);

/* The text of a private file, if it is too long to guess. `what` names it in errors. */
char *secret_read_file(const char *path, const char *what, GError **error);

/* The time taken tells nothing about either. */
gboolean secrets_equal(const char *a, const char *b);
