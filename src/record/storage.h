/* The records of what jobs do on storage, and of how the storage is.
 *
 * Each level counts all that is below it: a mount holds its directories, and a directory its files, whether
 * or not those have records. So leaving out a file or a directory changes no other figure. */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 read_bytes;
    gint64 write_bytes;
    gint64 reads; /* calls, as are the rest but for io_us */
    gint64 writes;
    gint64 opens;
    gint64 metadata_calls; /* opens, stat, unlink, rename, reading directories and the like */
    gint64 mappings;       /* whose bytes are in no figure */
    gint64 random_reads;   /* that did not begin where the last one on that open file ended */
    gint64 reads_under_4k; /* by the bytes returned; each read is in one of these four */
    gint64 reads_under_64k;
    gint64 reads_under_1m;
    gint64 reads_from_1m;
    gint64 no_space; /* this and the next three are calls that failed so */
    gint64 over_quota;
    gint64 denied;
    gint64 not_found;
    gint64 io_us; /* spent in the calls */
} FileUse;

enum {
    FILE_USE_FIGURES = sizeof(FileUse) / sizeof(gint64)
};

/* With every figure UNKNOWN. */
FileUse file_use_unknown(void);
void file_use_add(FileUse *total, const FileUse *part);

/* The sum of the four kinds of failure. */
gint64 file_use_errors(const FileUse *use);

/* Running totals of one file or directory. A directory stands for the files in it, and for those further
 * down that have no nearer directory's record. Key: the stay, run, mount, path and is_directory. */
typedef struct {
    Record head;
    gint64 run;
    char *mount; /* the path of its MountRecord */
    char *path;
    gint64 is_directory; /* boolean */
    gint64 number;       /* from 1: the first inputs and outputs, then the rest; directories count apart */
    FileUse use;
    gint64 size_bytes; /* this and the next are a file's, when the job first read it */
    gint64 modified_us;
    gint64 first_used_us;
    gint64 last_used_us;
    gint64 estimated; /* boolean: the figures are scaled up, sampled or incomplete */
} FileRecord;

/* A stay's running totals on one mount. Key: the stay, run and path. */
typedef struct {
    Record head;
    gint64 run;
    char *path;
    char *device;      /* what is mounted, such as "server:/export" */
    char *file_system; /* the kernel's name for its type */
    char *storage;     /* "local", "tmpfs", "nfs", "lustre" and so on, or a site's own name */
    gint64 shared;     /* boolean: other nodes see the same files */
    FileUse use;
    gint64 estimated; /* boolean */
} MountRecord;

/* How many a job keeps, over all its nodes. */
enum {
    KEEP_FIRST_FILES = 500,
    KEEP_FAILED_FILES = 100,
    KEEP_HEAVIEST_FILES = 400,
    KEEP_DIRECTORIES = 500,
    KEEP_FAILED_CALLS = 500,
};

typedef enum {
    CALL_EXEC,
    CALL_OPEN,
    CALL_WRITE,
} FailedCall;

extern const char *const failed_call_names[];

/* Evidence: a failed exec, a write that found no room, or one of the last failed opens of a process that then
 * failed. time_us is that of the last such call. Key: the stay, pid, process_number, call and path. */
typedef struct {
    Record head;
    gint64 pid;
    gint64 process_number; /* its ProcessRecord's, which may not have been kept */
    char *executable;
    gint64 call; /* FailedCall */
    char *path;  /* absolute, where the directory that it was relative to is known */
    char *error; /* errno's name, such as "ENOENT" */
    gint64 count;
} FailedCallRecord;

typedef enum {
    HEALTH_OK,
    HEALTH_SLOW,
    HEALTH_HUNG,
    HEALTH_FAILING, /* it answers with an error */
} MountHealth;

extern const char *const mount_health_names[];

/* The time from since_us to time_us, in which a node's probes found a mount in one state. It has a node but
 * no job. A span is sent when it begins and then every MOUNT_HEALTH_REFRESH_US, and lasts an hour at most.
 * Key: cluster, node, path and since_us. */
typedef struct {
    Record head;
    char *path;
    char *device;
    char *storage;
    gint64 automounted; /* boolean */
    gint64 since_us;
    gint64 state; /* MountHealth; UNKNOWN marks where the probes stopped */
    char *error;
    gint64 probes;
    gint64 latency_us; /* their mean; for a hung mount, how long the probe has waited */
    gint64 worst_latency_us;
} MountHealthRecord;

#define MOUNT_HEALTH_REFRESH_US (5 * G_TIME_SPAN_MINUTE)
