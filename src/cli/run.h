/* `jobtrail run`: records one command, with no daemon. */
#pragma once

#include <glib.h>

#include "program/paths.h"
#include "scheduler/summary.h"

/* Gets the command's summary with each sample. The `final` one, which may be NULL, comes once it has ended.
 */
typedef struct {
    void (*take)(void *context, const JobSummary *summary, gboolean final); /* may be NULL */
    void *context;
} RunListener;

typedef struct {
    const char *data_directory; /* NULL to keep no record */
    const char *config_path;    /* NULL for the site's file, if there is one */
    const char *name;           /* NULL for the command's own */
    char **command;
    RunListener listener;
} RunRequest;

typedef struct {
    char *job; /* its id in RUN_CLUSTER; NULL if the command was never started */
    int wait_status;
    gboolean unstartable; /* the failure is the command's: it does not exist, or cannot be run */
} RunResult;

/* Runs the command, passing on stdin and signals, and returns once its record is in the store. A failure
 * with `result->job` set means that the command ran but its record is not all there. */
gboolean run_command(const RunRequest *request, RunResult *result, GError **error);

/* Ends this process with the same signal, or returns the same exit status, as the command. */
int run_exit_like(int wait_status);
