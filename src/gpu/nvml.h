/* NVIDIA's management library. Any call may hang or crash. Only the end of the process closes it. */
#pragma once

#include "sample/gpu_messages.h"

/* `name` is for dlopen. Returns the number of GPUs, or -1. */
int nvml_open(const char *name, GError **error);

/* Fails only if the GPU cannot be named. */
gboolean nvml_read(int index, GpuReading *reading, GError **error);
