/* What the two daemons do alike: their options, their signals and their main loop. */
#pragma once

#include "base/config.h"

typedef struct {
    const char *name;
    const char *summary;
    const GOptionEntry *options; /* each a G_OPTION_ARG_FILENAME; --check and --version are added */
} Daemon;

typedef enum {
    DAEMON_EXIT,
    DAEMON_CHECK,
    DAEMON_RUN,
} DaemonTask;

/* Names the process, makes its files private and reads its options. `status` is for DAEMON_EXIT. */
DaemonTask daemon_begin(const Daemon *daemon, char **argv, int *status);

/* What --check says if it finds no fault. */
void daemon_print_sound(const Config *config);

/* From now on SIGTERM, SIGINT and SIGHUP are kept for the next. It starts a thread. */
void daemon_catch_signals(void);

/* Runs the default main context. Returns TRUE for a reload, and FALSE when the daemon is to stop. */
gboolean daemon_run_until_reload(void);

/* Stops it as a signal would. */
void daemon_give_up(void);

/* Does the step on a thread of its own, and runs the default main context meanwhile. */
typedef gboolean DaemonStep(void *context, GError **error);
gboolean daemon_await(DaemonStep *step, void *context, GError **error);

/* For a program that does not reload: a main loop that SIGTERM and SIGINT end. It starts a thread. */
GMainLoop *daemon_loop_new(void);
