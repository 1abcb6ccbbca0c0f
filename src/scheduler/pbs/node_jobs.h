/* The latest jobs in an OpenPBS node's spool, for the cgroups whose names do not give a job's id. Safe from
 * any thread. */
#pragma once

#include <glib.h>

typedef struct PbsNodeJobs PbsNodeJobs;

/* Starts with those in the directory. */
PbsNodeJobs *pbs_node_jobs_new(const char *spool);
void pbs_node_jobs_free(PbsNodeJobs *jobs);

void pbs_node_jobs_note(PbsNodeJobs *jobs, const char *file_name);

/* The id of the job whose cgroup is "NUMBER.N": job NUMBER, or else its task N - 1. NULL if neither is here.
 */
char *pbs_node_jobs_name(PbsNodeJobs *jobs, const char *cgroup_name);
