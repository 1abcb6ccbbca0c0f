/* A job's summary as ClassAd attributes, the same for the cron job and for chirp. There are fewer than
 * chirp's 100, their values fit its 993 bytes and condor_adstash's 256 characters, and no name is one that
 * condor_adstash takes for a date, a boolean or a request. */
#pragma once

#include "scheduler/summary.h"

/* `name` is bare, such as "ReadBytes". */
typedef void (*AttributeVisitor)(void *context, const char *name, const char *expression);

/* Leaves out what is unknown, and the types of storage that the job has not used. */
void profile_visit(const JobSummary *summary, AttributeVisitor visit, void *context);

/* A string literal of the words with commas between, as many as condor_adstash keeps. */
char *profile_quote_list(const GPtrArray *words);
