/* A thread that can be asked to stop, also while it waits. */
#pragma once

#include <glib.h>

typedef struct Worker Worker;

typedef void (*WorkerFunction)(Worker *worker, void *data);

Worker *worker_start(const char *name, WorkerFunction function, void *data, GError **error);

/* Asks the thread to stop, waits for its function to return, and frees the worker. */
void worker_stop(Worker *worker);

/* Waits until the time is up or `descriptor`, unless it is negative, can be read. Returns FALSE, at once,
 * if the thread is to stop. */
gboolean worker_wait(Worker *worker, int descriptor, gint64 timeout_us);

/* Becomes readable when the thread is to stop. */
int worker_stop_descriptor(const Worker *worker);
