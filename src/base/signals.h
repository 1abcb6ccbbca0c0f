/* Signals as people know them. */
#pragma once

#include <glib.h>

/* "SIGKILL", or "signal 40". */
char *signal_name(gint64 number);
