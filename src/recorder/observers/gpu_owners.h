/* Whose the processes on a GPU are. */
#pragma once

#include "recorder/tracker.h"
#include "sample/gpu_share.h"

typedef struct {
    GHashTable *now, *before; /* ProcessId to Stay, in this round of readings and the last */
} GpuOwners;

GpuOwners gpu_owners_new(void);
void gpu_owners_clear(GpuOwners *owners);

/* Its Stay, or else &gpu_outsider or &gpu_unplaced. */
const void *gpu_owners_find(GpuOwners *owners, const Tracker *tracker, const GpuProcess *process);

void gpu_owners_end_round(GpuOwners *owners);
void gpu_owners_forget(GpuOwners *owners, Stay *stay);
