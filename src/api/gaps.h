/* What a job's record lacks. */
#pragma once

#include "record/job.h"
#include "record/json.h"

/* Adds the array "gaps". The job needs JOB_PART_TOTALS. */
void document_put_gaps(json_t *document, const Job *job);
