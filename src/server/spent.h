/* Remembers used links and ended sessions until they expire. It is all that a server keeps about signing in.
 * Safe from any thread, and may wait for the disk. */
#pragma once

#include "server/pass.h"

typedef struct Spent Spent;

enum {
    SPENT_PER_USER =
        100 /* of each kind; beyond that, the first to expire stands for all that expire before it */
};

/* With a NULL path, it lasts as long as the process. */
Spent *spent_open(const char *path, GError **error);
void spent_close(Spent *spent);

/* Returns FALSE if it was spent already. Of several calls with one pass, one returns TRUE. */
gboolean spent_add(Spent *spent, const Pass *pass);

gboolean spent_has(Spent *spent, const Pass *pass);
