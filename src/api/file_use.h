/* A job's use of files, directories and mounts in documents. */
#pragma once

#include "api/document.h"

#define FILE_USE_FIELDS                                                                                      \
    "read_bytes,write_bytes,reads,writes,opens,metadata_calls,mappings,io_seconds,random_reads,"             \
    "random_read_share,mean_read_bytes,reads_under_4k,reads_under_64k,reads_under_1m,reads_from_1m,errors,"  \
    "no_space,over_quota,denied,not_found,estimated"

typedef enum {
    LEVEL_FILE,
    LEVEL_DIRECTORY,
    LEVEL_MOUNT,
} FileLevel;

/* A row for each path, summed over the job's nodes, or on `node` alone if that is not NULL. The most bytes
 * come first. The job needs its totals and files. */
json_t *file_use_rows(const Job *job, FileLevel level, const char *node);

json_t *file_use_failed_calls(const Job *job, const char *node);
