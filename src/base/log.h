/* Lines on standard error, behind the program's name. Safe from any thread. */
#pragma once

#include <glib.h>

/* Control characters are escaped, so users' text cannot forge a line or drive a terminal. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Like log_line, but only when JOBTRAIL_DEBUG is set. */
void log_debug(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A fault that may last or repeat. Starts zeroed, and belongs to one thread. */
typedef struct {
    gboolean failing;
    gint64 logged_us;
} LogFault;

/* Logs the fault when it begins, and then at most once a minute. */
void log_fault(LogFault *fault, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Logs `message` if a fault was logged since the last call. */
void log_recovery(LogFault *fault, const char *message);
