/* Files of tokens: one a line, each perhaps with role=ROLE and cluster=NAME. No error quotes the file. */
#pragma once

#include <glib.h>

typedef enum {
    ROLE_FULL,    /* writes any record */
    ROLE_NODE,    /* writes what a node sees, and no submission or owner */
    ROLE_METRICS, /* reads /metrics, and writes nothing */
} TokenRole;

typedef struct {
    char *secret;
    TokenRole role;
    char *cluster; /* the only one that it writes; NULL for any */
} Token;

/* Returns at least one Token. */
GArray *token_file_read(const char *path, GError **error);
