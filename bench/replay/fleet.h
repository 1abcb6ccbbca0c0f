/* HTTP connections to a port on loopback, each with one request under way at most. A refused request is sent
 * again after a second. Any other failure ends the program. */
#pragma once

#include <glib.h>

typedef struct Fleet Fleet;

Fleet *fleet_new(int port, guint connections);
void fleet_free(Fleet *fleet);

/* First waits for that connection's last request to be accepted. `headers` are whole lines. */
void fleet_post(Fleet *fleet, guint number, const char *path, const char *headers, GBytes *body);

/* Reads answers until that time of the monotonic clock. */
void fleet_wait_until(Fleet *fleet, gint64 until_us);

/* Waits for all requests to be accepted, and returns how often one was refused. */
gint64 fleet_finish(Fleet *fleet);
