/* One attempt of one job, with the records that are bound to it. */
#pragma once

#include "record/storage.h"

typedef enum {
    JOB_PART_SUBMISSION = 1 << 0,
    JOB_PART_TOTALS = 1 << 1, /* nodes, executables, mounts, gpus and gaps */
    JOB_PART_PROCESSES = 1 << 2,
    JOB_PART_ENVIRONMENTS = 1 << 3,
    JOB_PART_SAMPLES = 1 << 4,
    JOB_PART_SOFTWARE = 1 << 5, /* uses, packages and links */
    JOB_PART_FILES = 1 << 6,    /* files and failed calls */
    JOB_PART_ERROR_OUTPUT = 1 << 7,
    JOB_PART_FINDINGS = 1 << 8, /* as the store has assessed them */
} JobParts;

typedef struct {
    /* All that the scheduler said, merged; or what the nodes and the spool show, until it speaks. Always has
     * a cluster, a job, an attempt and a state. */
    JobStateRecord *state;
    gint64 attempts; /* the latest attempt's number, plus one */

    Usage usage; /* over all nodes; UNKNOWN if none reported */
    gint64 peak_memory_bytes;
    gint64 read_bytes, write_bytes; /* on files alone */

    /* The parts. A batch that was not asked for is empty. Each holds the latest record of each key. */
    SubmissionRecord *submission;
    RecordBatch *nodes;       /* NodeTotalsRecord, by node, stay and run */
    RecordBatch *executables; /* by path, node, stay and run */
    RecordBatch *gaps;        /* by cause, node, stay and run */
    gint64 kept_processes;    /* this and the next come with JOB_PART_TOTALS */
    gboolean lacks_submission;
    RecordBatch *processes;     /* by node, stay and number */
    RecordBatch *environments;  /* whole, by time, node and process */
    RecordBatch *samples;       /* by node, stay, series and time */
    RecordBatch *uses;          /* by path, node, stay and run */
    RecordBatch *packages;      /* by language, name, path, version, executable, node and stay */
    RecordBatch *mounts;        /* by path, node, stay and run */
    RecordBatch *gpus;          /* by node, uuid, stay and run */
    RecordBatch *files;         /* by path, node, stay and run */
    RecordBatch *failed_calls;  /* by time */
    RecordBatch *error_outputs; /* by the start of their stay, node and step */

    gint64 finding_codes; /* 1 << code for each; UNKNOWN until it is assessed */
    gint64 first_failure;

    /* Those that the job made, then those with the build id of one of its executables. Of each, the latest
     * first, and only what the viewer may see. */
    RecordBatch *links;
} Job;

Job *job_new(void);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

gboolean job_has_gap(const Job *job, const char *cause);
