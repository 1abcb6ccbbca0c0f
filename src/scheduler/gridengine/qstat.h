/* What `qstat -xml` prints. Its text may be any bytes, which a parser of XML would refuse. */
#pragma once

#include "record/record.h"

#define QSTAT_END_OF_JOB "</job_list>"

/* From one <job_list> of `qstat -xml -r`, run with TZ=UTC; NULL if it has no number. The last of an array's
 * waiting tasks stands for them all. The state lacks what `qstat_next_details` gives. */
JobStateRecord *qstat_read_job(const char *text, gint64 *number);

typedef struct {
    gint64 number, uid, submitted_us;
    char *account;
    GBytes *environment;
} QstatDetails;

/* Reads the next job in the output of `qstat -xml -j`, which it changes, and moves on. */
gboolean qstat_next_details(char **text, QstatDetails *details);
void qstat_details_clear(QstatDetails *details);
