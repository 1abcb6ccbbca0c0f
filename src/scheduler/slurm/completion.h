/* The log of jobcomp/filetxt. It escapes nothing, so a job's name can hold whole lines that no reader can
 * tell from Slurm's own. What it can rely on is that Slurm's own line about a job is there too. */
#pragma once

#include "scheduler/slurm/table.h"

typedef struct {
    gint64 inode;
    gint64 offset;
} LogPosition;

/* Zeroed if there is no such file. */
LogPosition slurm_completion_end(const char *path);

/* Reads from a little before `from` to the end, following one rotation to PATH.1. Passes on each attempt
 * that no other line contradicts. Its `uid` is only what the line claims. `whole` says whether every line
 * since `from` was found and used. */
gboolean slurm_completion_read(const char *path, LogPosition from, SlurmJobReader reader, void *data,
                               gboolean *whole, GError **error);
