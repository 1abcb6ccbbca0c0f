/* The sockets that programs listen on. Both functions return a descriptor, or -1. */
#pragma once

#include <glib.h>

/* `address` is HOST:PORT, where a port of 0 takes any that is free. `bound` gets the same form. */
int listener_open_tcp(const char *address, gboolean loopback_only, char **bound, GError **error);

/* Anyone may connect. It replaces a socket that nothing listens on, and no other file. */
int listener_open_unix(const char *path, GError **error);
