/* Remembers used links and ended sessions until they expire. It is all that a server keeps about signing in.
 * Safe from any thread, and may wait for the disk or the store. */
#pragma once

#include "server/pass.h"

typedef struct Spent Spent;

enum {
    SPENT_PER_USER =
        100 /* of each kind; beyond that, the first to expire stands for all that expire before it */
};

/* With a NULL path, it lasts as long as the process. */
Spent *spent_open(const char *path, GError **error);

/* In that data directory's remote store, for all the servers that share it. Only this kind can fail. */
Spent *spent_open_shared(const char *data_directory);

void spent_close(Spent *spent);

/* Returns FALSE if it was spent already, or on failure. Of several calls with one pass, at most one returns
 * TRUE. */
gboolean spent_add(Spent *spent, const Pass *pass, GError **error);

/* Returns TRUE on failure too. */
gboolean spent_has(Spent *spent, const Pass *pass, GError **error);
