/* A program is all that one job did with one executable, over all its nodes. */
#pragma once

#include "record/job.h"

typedef struct {
    ExecutableRecord *totals; /* of the head, none is known */
    UsesRecord *uses;         /* each list is the union of the nodes', and is never NULL */
    GBytes *packages;         /* as program_packages gives them */
} Program;

/* From the job's executables, uses and packages. The most CPU time first, then by path. */
GPtrArray *job_programs(const Job *job);

/* A list with three items for each package: its language, name and version, each "" where it is unknown.
 * Sorted, and without repeats. */
GBytes *program_packages(const RecordBatch *packages);

typedef struct {
    const char *language;
    const char *name;
    const char *version;
} PackageName;

/* Steps through such a list. Start with a zeroed `package`. */
gboolean package_next(GBytes *packages, PackageName *package);

/* The items of the list at `offset` in any of the records. Sorted, and without repeats. */
GBytes *records_unite(const RecordBatch *records, gsize offset);
