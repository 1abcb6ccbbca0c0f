/* Sends a job's summary to its starter as delayed updates, which need no leave from the submit description.
 * Failures show only in the debug log, and the next summary is a new try. It works in the default main
 * context. */
#pragma once

#include "scheduler/summary.h"

typedef struct Chirp Chirp;

/* Finds the starter by this process's environment. NULL if it offers no chirp. */
Chirp *chirp_new(void);

/* Never waits. While the starter owes answers, the summary is dropped. */
void chirp_send(Chirp *chirp, const JobSummary *summary);

/* Sends the last summary, which may be NULL, and frees `chirp`. It waits for the starter two seconds at most,
 * less the time for which that has been silent already. */
void chirp_finish(Chirp *chirp, const JobSummary *summary);

/* The GlobalJobId of the job that this process is in, by its own word, or NULL. */
char *chirp_job_name(void);
