/* Asks a job's device cgroup which GPUs it allows. */
#pragma once

#include "sample/gpu_messages.h"

/* `root` is where dev/ is. On v1 this moves the calling process, which must exit next. */
GpuGrant grant_find(const char *root, const GpuQuestion *question);
