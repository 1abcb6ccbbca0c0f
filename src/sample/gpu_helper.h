/* The recorder's end of jobtrail-gpu, the process that keeps NVML at a distance. It works in the default main
 * context, and never waits for an answer. */
#pragma once

#include "sample/gpu_messages.h"

typedef struct {
    const char *root;    /* where dev/ is */
    const char *library; /* for dlopen */
    gint64 timeout_us;   /* for opening NVML, and for reading each GPU */

    /* A helper that has died gives GPU_ANSWER_END with a failure, and no answer to what it was asked. */
    void (*take)(void *context, const GpuAnswer *answer);
    void *context;
} GpuHelperSettings;

typedef struct GpuHelper GpuHelper;

/* The process is no child of this one, and ends when the helper is freed. `settings` must outlive it. */
GpuHelper *gpu_helper_start(const GpuHelperSettings *settings, GError **error);
void gpu_helper_free(GpuHelper *helper);

gboolean gpu_helper_is_alive(const GpuHelper *helper);

/* Returns FALSE if the helper has died, or is far behind. */
gboolean gpu_helper_ask(GpuHelper *helper, const GpuQuestion *question);

/* Takes the answers that have come, ahead of the main context. */
void gpu_helper_drain(GpuHelper *helper);
