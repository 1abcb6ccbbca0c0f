/* Tells systemd, or whatever else set NOTIFY_SOCKET, how a daemon is doing. Without that it does nothing. */
#pragma once

#include <glib.h>

typedef enum {
    SUPERVISOR_READY,
    SUPERVISOR_RELOADING, /* until the next SUPERVISOR_READY */
    SUPERVISOR_STOPPING,
} SupervisorState;

/* Takes the variable out of the environment, so that no child speaks for the daemon. Call it before there
 * are threads. */
void supervisor_find(void);

/* `status` is the line that `systemctl status` shows. A failure is logged. */
void supervisor_tell(SupervisorState state, const char *status);
