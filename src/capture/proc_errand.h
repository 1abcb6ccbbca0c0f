/* Runs a read of one process's files in /proc in another thread, with a deadline. Some of those files wait
 * for locks that a process holds while it hangs on a file system. */
#pragma once

#include <glib.h>

/* `directory` is the process's in /proc. It is not called if that is gone. */
typedef void (*ProcErrand)(void *data, int directory);

/* Returns FALSE if the process is stuck, and then takes over `data`, to be freed by `discard`. Each stuck
 * process costs one deadline and one thread. */
gboolean proc_errand_run(int pid, ProcErrand errand, void *data, GDestroyNotify discard);
