/* The agent's parts, wired together. */
#pragma once

#include <glib.h>

typedef struct {
    char *config_path; /* any of these may be NULL */
    char *data_directory;
    char *node;
    char *server_url;
    char *token_file;
} AgentOptions;

/* Works until it is told to stop, and then hands over what it holds. */
gboolean agent_run(const AgentOptions *options, GError **error);

/* Tries the configuration, also beside a running agent, and changes nothing. */
gboolean agent_check(const AgentOptions *options, GError **error);
