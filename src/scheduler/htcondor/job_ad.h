/* What a job's ad says of the job. Its owner can edit any attribute but ClusterId, ProcId, Owner and
 * User, so only those say which job it is and whose. */
#pragma once

#include "scheduler/htcondor/classad.h"

#define HTCONDOR_SCHEDULER "htcondor"

typedef enum {
    STATUS_IDLE = 1,
    STATUS_RUNNING,
    STATUS_REMOVED,
    STATUS_COMPLETED,
    STATUS_HELD,
    STATUS_TRANSFERRING,
    STATUS_SUSPENDED,
} JobStatus;

/* Whether anything in this folder reads the attribute. The others need not be kept. */
gboolean job_ad_wants(const char *name);

/* "12.3", or NULL if the ad is no job's. */
char *job_ad_number(const ClassAd *ad);

/* Each schedd counts its own jobs, so the raw id is "SCHEDD#12.3", as GlobalJobId begins. */
char *job_ad_raw_id(const char *schedd, const char *number);

/* The schedd that GlobalJobId names, or NULL. This is the word of the job's owner. */
char *job_ad_claimed_schedd(const ClassAd *ad);

/* A state with all that no attempt changes: no uid, source or time. NULL if the ad is no job's, or lacks its
 * owner or the time of its submission. */
JobStateRecord *job_ad_describe(const ClassAd *ad, const char *cluster, const char *schedd);

/* Each job has its own copy of what its cluster's ad says, so a state keeps only the start of a long text. */
char *job_ad_text(const ClassAd *ad, const char *name);
gboolean job_ad_has_cut_text(const ClassAd *ad);

/* Whether OsUser, which only newer schedds protect, names someone other than the owner. */
gboolean job_ad_has_other_os_user(const ClassAd *ad);

/* The path of the executable on the schedd's host, or NULL. */
char *job_ad_executable(const ClassAd *ad);

/* Lists, as in base/list.h; NULL where the ad does not say. */
GBytes *job_ad_environment(const ClassAd *ad);
GBytes *job_ad_nodes(const ClassAd *ad);
