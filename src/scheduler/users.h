/* The uids of the users that schedulers name. */
#pragma once

#include <glib.h>

/* By this host's accounts; UNKNOWN if it has none of that name. Safe from any thread, but it may wait for the
 * name service, so the recorder's must not call it. */
gint64 users_uid_of(const char *user);
