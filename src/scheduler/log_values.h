/* Values that the logs of several schedulers share. What cannot be read is NULL or UNKNOWN. */
#pragma once

#include "record/record.h"

/* A copy, or NULL for an empty text. */
char *log_text(const char *text);

gint64 log_number(const char *text);

/* From seconds since the epoch, where 0 is no time. */
gint64 log_time_us(const char *text);

/* The job's nodes from NULL-terminated host names, each once and without its domain, as agents name them. */
void log_set_nodes(JobStateRecord *job, char *const *hosts);

/* A job is ID, or ID[INDEX] with the alias ID_INDEX, by which the store finds all tasks of an array. */
JobStateRecord *log_job_new(gint64 id, gint64 index);

/* The same id as a text. `index` may be UNKNOWN. */
char *log_job_id(gint64 id, gint64 index);

/* Reads the digits at the start of `*text`, and moves past them. */
gint64 log_take_number(const char **text);
