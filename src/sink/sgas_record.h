/* Jobs as the software accounting records that SAMS writes and SGAS takes. docs/from-sams.md describes them.
 */
#pragma once

#include "record/job.h"
#include "software/rules.h"

#define SGAS_JOBS_PER_FILE 1000

/* A document is these two around its records. */
extern const char sgas_opening[];
extern const char sgas_closing[];

/* Appends the record of a job that has its totals and its software. Returns FALSE, and appends nothing, if
 * there is no CPU time to share out. `machine` stands for the cluster's name, unless it is NULL. */
gboolean sgas_append_record(GString *text, const Job *job, const Rules *rules, const char *machine);

GString *sgas_document(const GString *records);

/* Writes a document into the directory, whole or not at all, under a new name. */
gboolean sgas_write_file(const char *directory, const GString *records, GError **error);
