/* The tables of store/findings.h. A `job` that is a number is a row of the table jobs. */
#pragma once

#include "store/sqlite/private.h"

/* A row of jobs can come to stand for another attempt before it is assessed again. */
#define ASSESSMENT_OF_JOB(jobs)                                                                              \
    "FROM assessments a WHERE a.job = " jobs ".id AND a.time_us = " jobs ".left_us"

/* Lists a job whose records have changed or gone for assessment, unless it has yet to end. */
void assessments_mark(Database *database, gint64 job);

/* Likewise the jobs whose end a mount's trouble may explain. */
void assessments_mark_troubled(Database *database, const MountHealthRecord *span);

/* Keeps the assessment of a job that is about to be removed, so that no report changes. */
void assessments_detach(Database *database, gint64 job);

void assessments_load(Database *database, gint64 id, Job *job);
