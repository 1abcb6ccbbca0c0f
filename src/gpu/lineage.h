/* Finds the processes that NVML names. */
#pragma once

#include "sample/gpu_messages.h"

/* Fills in the process's `lineage` and `is_mps_server`. */
void lineage_trace(GpuProcess *process, guint pid);
