/* Estimates what one job reads and writes from how the offsets of its open files grow. It needs no hook and
 * no privilege. Each look runs in another thread, and no call here waits for it. */
#pragma once

#include "capture/file_event.h"

typedef struct FileSampler FileSampler;

/* `from_start` is FALSE where the job's past may have been counted already. */
FileSampler *file_sampler_new(gboolean from_start);
void file_sampler_free(FileSampler *sampler);

/* Begins a look at the processes, and takes over that array of ProcessIds. If the last look has not been
 * collected, it counts as missed instead. */
void file_sampler_look(FileSampler *sampler, GArray *processes);

/* Reports the look, if it is done, in events without a group. Returns whether it was. */
gboolean file_sampler_collect(FileSampler *sampler, const FileListener *listener);

/* How many looks were missed, or cut short by too many descriptors. */
gint64 file_sampler_shortfalls(const FileSampler *sampler);
