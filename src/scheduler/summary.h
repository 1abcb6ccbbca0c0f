/* The little that a scheduler is told of its jobs and its node. It names no path of a job's. */
#pragma once

#include "record/json.h"
#include "record/storage.h"

/* A summary is given again this often, also if nothing has changed. */
#define SUMMARY_REFRESH_US (15 * G_TIME_SPAN_SECOND)

typedef struct {
    char *name;
    gint64 read_bytes, write_bytes, metadata_calls;
} StorageShare;

typedef struct {
    char *name;
    gint64 cpu_us;
} SoftwareShare;

/* A stay so far. Any figure may be UNKNOWN. */
typedef struct {
    char *job;
    char *step; /* may be NULL */
    gint64 first_seen_us;
    gint64 time_us;
    gint64 cpu_us;
    gint64 peak_memory_bytes;
    gint64 io_estimated; /* boolean */
    GArray *storage;     /* StorageShare, by storage type */
    GArray *software;    /* SoftwareShare */
} JobSummary;

JobSummary *job_summary_new(const char *job, gint64 first_seen_us);
void job_summary_free(JobSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobSummary, job_summary_free)

/* Each adds to the share of that name. */
void job_summary_add_storage(JobSummary *summary, const StorageShare *share);
void job_summary_add_software(JobSummary *summary, const SoftwareShare *share);

/* Adds another part of the same stay. */
void job_summary_add(JobSummary *summary, const JobSummary *part);

/* Puts the software with the most CPU time first, and drops the long tail. */
void job_summary_rank(JobSummary *summary);

typedef struct {
    GPtrArray *jobs;     /* JobSummary */
    RecordBatch *mounts; /* the latest MountHealthRecord of each that is probed, by path */
} NodeSummary;

NodeSummary *node_summary_new(void);
void node_summary_free(NodeSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NodeSummary, node_summary_free)

json_t *node_summary_to_json(const NodeSummary *summary);

/* Leaves out what it cannot read. */
NodeSummary *node_summary_from_json(const json_t *document);
