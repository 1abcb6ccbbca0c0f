/* sarchive's tree: PERIOD/job.ID_script and job.ID_environment, each as Slurm's spool has it. */
#pragma once

#include "sink/documents/document.h"

/* Gives a submission's document its fate, or fails. It replaces no file: the same files again change nothing,
 * and others of the same id get names that end in ".2", ".3" and so on. */
gboolean tree_write(const char *root, const char *period, Document *document, GError **error);
