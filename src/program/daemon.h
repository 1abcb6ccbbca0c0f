/* What the two daemons do alike before they begin. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    const char *summary;
    const GOptionEntry *options; /* each a G_OPTION_ARG_FILENAME; --version is added */
} Daemon;

/* Names the process, makes its files private and reads its options. Returns FALSE if the program is to exit
 * with `status` instead of running. */
gboolean daemon_begin(const Daemon *daemon, char **argv, int *status);

/* A main loop that SIGTERM and SIGINT end. It starts a thread. */
GMainLoop *daemon_loop_new(void);

/* Tells the log and the service manager that the daemon works, and at what. */
void daemon_announce(const char *status);
