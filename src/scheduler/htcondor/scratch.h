/* The ads that a starter leaves in its job's directory, where the job can remove or replace them. It waits,
 * so it is not for the recorder's thread. */
#pragma once

#include "scheduler/htcondor/classad.h"
#include "scheduler/htcondor/conf.h"

typedef struct {
    const CondorConf *conf;
    int pid;           /* the starter's */
    gint64 started_us; /* the same, on the wall clock */
    const char *slot;  /* may be NULL */
    int cancel;        /* as in base/child.h */
} Scratch;

/* .job.ad, which is the user's word, or NULL. */
ClassAd *scratch_read_job_ad(const Scratch *scratch);

/* The schedd that has claimed the slot, from .machine.ad. NULL unless that is still the file that this
 * starter wrote. */
char *scratch_prove_schedd(const Scratch *scratch);
