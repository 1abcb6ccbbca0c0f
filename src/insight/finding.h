/* What a job's record says went wrong or was wasted. Findings are a pure function of a Case. */
#pragma once

#include "insight/thresholds.h"
#include "record/job.h"

typedef enum {
    FINDING_FAILURE,
    FINDING_WASTE,
    FINDING_NOTE,
} FindingKind;

/* Stores hold the codes' numbers, so only add at the end. */
/* clang-format off */
#define FINDING_CODES(each) \
    each(OUT_OF_MEMORY, "out-of-memory", FAILURE) \
    each(TIMEOUT, "timeout", FAILURE) \
    each(CRASH, "crash", FAILURE) \
    each(ILLEGAL_INSTRUCTION, "illegal-instruction", FAILURE) \
    each(COMMAND_NOT_FOUND, "command-not-found", FAILURE) \
    each(MISSING_LIBRARY, "missing-library", FAILURE) \
    each(MISSING_PACKAGE, "missing-package", FAILURE) \
    each(BAD_INTERPRETER, "bad-interpreter", FAILURE) \
    each(MISSING_FILE, "missing-file", FAILURE) \
    each(PERMISSION_DENIED, "permission-denied", FAILURE) \
    each(DISK_FULL, "disk-full", FAILURE) \
    each(HIDDEN_FAILURE, "hidden-failure", FAILURE) \
    each(KILLED, "killed", FAILURE) \
    each(NODE_FAILURE, "node-failure", FAILURE) \
    each(HUNG_MOUNT, "hung-mount", FAILURE) \
    each(UNEXPLAINED, "unexplained", FAILURE) \
    each(IGNORED_DIRECTIVE, "ignored-directive", FAILURE) \
    each(REQUEST_CHANGED, "request-changed", NOTE) \
    each(IDLE_CPUS, "idle-cpus", WASTE) \
    each(IDLE_NODES, "idle-nodes", WASTE) \
    each(IDLE_GPU, "idle-gpu", WASTE) \
    each(OVERSUBSCRIBED, "oversubscribed", WASTE) \
    each(IMBALANCED, "imbalanced", WASTE) \
    each(EXCESS_MEMORY, "excess-memory", WASTE) \
    each(EXCESS_TIME, "excess-time", WASTE) \
    each(SMALL_IO, "small-io", WASTE) \
    each(METADATA_STORM, "metadata-storm", WASTE)
/* clang-format on */

#define FINDING_ENUMERATE(name, text, kind) CODE_##name,
typedef enum {
    FINDING_CODES(FINDING_ENUMERATE) CODE_COUNT
} FindingCode;

/* Both are NULL-terminated. */
extern const char *const finding_code_names[];
extern const char *const finding_kind_names[];

FindingKind finding_code_kind(FindingCode code);

/* It owns its texts, which may hold users' bytes. */
typedef struct {
    FindingCode code;
    char *summary;  /* one plain sentence */
    char *evidence; /* the process, file, figure and time */
    char *advice;

    /* The evidence again, for programs. NULL or UNKNOWN where it does not apply. */
    char *node;
    char *executable;
    gint64 pid;
    char *subject; /* the path, command, library, package or mount that it is about */
    gint64 time_us;
    char *request;         /* the options that would have fitted */
    gint64 wasted_core_us; /* held and not used */
    gint64 wasted_gpu_us;
} Finding;

/* A job's samples may be thinned as store/thinning.h says, and those of a large job may reach back no further
 * than this from its end. A step or task may have only its first, last and peak samples, and a job on many
 * nodes may have none of tasks. */
#define CASE_LAST_STRETCH_US (10 * G_TIME_SPAN_MINUTE)

typedef struct {
    const Job *job; /* with CASE_PARTS */
    const Thresholds *thresholds;
    const RecordBatch *mount_health; /* the spans of the job's nodes towards its end; may be NULL */
} Case;

#define CASE_PARTS                                                                                           \
    (JOB_PART_SUBMISSION | JOB_PART_TOTALS | JOB_PART_PROCESSES | JOB_PART_SAMPLES | JOB_PART_SOFTWARE |     \
     JOB_PART_FILES | JOB_PART_ERROR_OUTPUT)

typedef GPtrArray Findings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, g_ptr_array_unref)

/* Whether a failed call's error, such as "ESTALE", can be its file system's fault. It may be NULL. */
gboolean is_error_of_mount(const char *error);

/* Takes the site's own patterns for secrets, for what findings quote of scripts. */
void findings_configure(const Config *config);

/* The root cause comes first, then other failures, waste and notes. */
Findings *findings_for(const Case *subject);

/* For examiners: appends a finding with nothing known but its code. */
Finding *findings_add(Findings *findings, FindingCode code);

void examine_failures(const Case *subject, Findings *findings);
void examine_directives(const Case *subject, Findings *findings);
void examine_waste(const Case *subject, Findings *findings);
