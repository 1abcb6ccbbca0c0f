/* What differs between two jobs, without what differs in every run or follows from another difference. */
#pragma once

#include "insight/diff/lines.h"
#include "record/job.h"

#define DIFF_PARTS                                                                                           \
    (JOB_PART_SUBMISSION | JOB_PART_TOTALS | JOB_PART_PROCESSES | JOB_PART_ENVIRONMENTS |                    \
     JOB_PART_SOFTWARE | JOB_PART_FILES)

typedef enum {
    SECTION_SCRIPT,
    SECTION_REQUEST,
    SECTION_ENVIRONMENT,
    SECTION_MODULES,
    SECTION_EXECUTABLES,
    SECTION_LIBRARIES,
    SECTION_PACKAGES,
    SECTION_INPUTS,
    SECTION_NODES,
    SECTION_KERNEL,
    SECTION_USE,
    SECTION_COUNT,
} Section;

typedef enum {
    CHANGE_ADDED,
    CHANGE_REMOVED,
    CHANGE_CHANGED,
} Change;

/* Each is NULL-terminated. */
extern const char *const section_names[];
extern const char *const change_names[];

typedef struct {
    Section section;
    Change change;
    char *name;
    char *before; /* this and the next two are for people, and may be NULL */
    char *after;
    char *detail;
    gboolean may_be_cause; /* of a failure, unlike another node, or a program that the job never got to */
} Difference;

/* What could not be compared. */
typedef struct {
    Section section;
    char *detail;
} Doubt;

typedef struct {
    LineDiff *script;       /* NULL unless both have one */
    GPtrArray *differences; /* by section; in each, what changed comes first */
    GPtrArray *doubts;      /* by section */
} Diff;

/* Both jobs have DIFF_PARTS. */
Diff *diff_jobs(const Job *base, const Job *job);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* The first few that may be causes, as part of a sentence. NULL if there are none. */
char *diff_summarize(const Diff *diff);
