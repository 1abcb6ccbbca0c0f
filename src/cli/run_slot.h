/* A run's id and its own journal, in DATA/runs/ID, so that many can go at once. The folder goes when its
 * records are in the store. The next run finishes that for one that was killed. */
#pragma once

#include "program/pipeline.h"

typedef struct {
    char *job;
    char *directory; /* NULL, with no pipeline, for a run that keeps no record */
    Pipeline pipeline;
} RunSlot;

gboolean run_slot_open(RunSlot *slot, const Config *config, const char *data_directory, GError **error);

/* Leaves a note of the running job, from which the next run can close it. `state` must be redacted. */
void run_slot_note(const RunSlot *slot, const JobStateRecord *state);

gboolean run_slot_close(RunSlot *slot, GError **error);
