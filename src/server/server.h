/* The server's parts, wired together. */
#pragma once

#include <glib.h>

typedef struct {
    char *config_path; /* any of these may be NULL */
    char *data_directory;
    char *listen;
    char *token_file;
} ServerOptions;

/* Works until it is told to stop, and then hands over what it holds. */
gboolean server_run(const ServerOptions *options, GError **error);

/* Tries the configuration, also beside a running server, and changes nothing. */
gboolean server_check(const ServerOptions *options, GError **error);
