/* What Grid Engine's files and commands have in common. */
#pragma once

#include "record/record.h"

/* "12", or "12.3" for a task above 0. */
char *gridengine_job_id(gint64 number, gint64 task);

/* With its id, alias and scheduler. Each task of an array has a submission of its own. */
JobStateRecord *gridengine_state_new(gint64 number, gint64 task, StateSource source);

/* From seconds, Univa's milliseconds or Open Cluster Scheduler's microseconds. UNKNOWN for 0. */
gint64 gridengine_time_us(gint64 time);

/* In whole seconds, so that all sources agree on it. */
gint64 gridengine_submitted_us(gint64 time);

/* UNKNOWN unless all of the text is a number of at least 0. It may be NULL. */
gint64 gridengine_number(const char *text);

/* Hard requests, by resource. */
GHashTable *gridengine_requests_new(void);

/* From a category such as "-l h_rt=60,h_vmem=1G -soft -l ssd=1". */
void gridengine_requests_read(GHashTable *requests, const char *category);

/* Fills in the time, memory and GPUs of a state that has its slots as `cpus`. */
void gridengine_requests_apply(GHashTable *requests, JobStateRecord *state);

/* Sets the queue, and the node of a job that `is_alone` on one. */
void gridengine_place(JobStateRecord *state, const char *queue, const char *host, gboolean is_alone);

/* What a job is charged to: its project if it has one, or else its account. Either may be NULL. */
char *gridengine_account(const char *project, const char *account);
