/* Which Open OnDemand app started a job. */
#pragma once

#include "record/record.h"

/* From the job's directory, output path and name, all of which its user chooses. NULL for any other job. */
char *ondemand_app(const JobStateRecord *state);
