/* The tokens that the server accepts. Safe from any thread. */
#pragma once

#include "sink/token_file.h"

typedef struct Tokens Tokens;

Tokens *tokens_open(const char *path, GError **error);
void tokens_free(Tokens *tokens);

/* Reads the file again if it has changed. While it is faulty, the last sound tokens hold. From one thread. */
void tokens_refresh(Tokens *tokens);

/* What a token allows. */
typedef struct {
    TokenRole role;
    const char *cluster; /* interned; NULL for any */
} Grant;

/* `authorization` is the header's value, or NULL. The time taken tells nothing about any token. */
gboolean tokens_check(Tokens *tokens, const char *authorization, Grant *grant);
