/* Finds out which job a starter runs. It reads files, so it is not for the recorder's thread.
 *
 * The job's number and the host that it came from are the starter's word. A host may have several schedds,
 * and the slot's ad says which. Failing that, the job's ad does. That is the user's to rewrite, so it may
 * choose among those and no further, and not at all for a job that runs as a slot user. */
#pragma once

#include "scheduler/htcondor/conf.h"
#include "scheduler/htcondor/starter_log.h"

typedef struct {
    const CondorConf *conf;
    gboolean trusts_schedd_names; /* whichever a job's ad gives */
    int cancel;                   /* as in base/child.h */
} NamingOptions;

/* The search for one starter's job. */
typedef struct {
    int pid;
    gint64 started_us; /* on the boot clock */
    StarterCall call;

    gint64 log_size;  /* when it was last read */
    StarterWord word; /* has a number once the log has told */
    gint64 told_us;   /* when that was, on the boot clock */
    gboolean given_up;
} Naming;

void naming_clear(Naming *naming);

/* The raw id, or NULL if it cannot be told yet. With `given_up`, it never can. */
char *naming_try(Naming *naming, const NamingOptions *options);
