/* An empty root directory for each input, so that no path in one leads to a file of the machine. */
#pragma once

#include <glib.h>

/* Makes a scratch directory, and the jail in it the current directory. Returns the former, which stays if the
 * program crashes; or NULL if this user can have no jail. Only while there is one thread. */
const char *jail_build(void);

void jail_enter(void);

/* Empties it too. */
void jail_leave(void);
