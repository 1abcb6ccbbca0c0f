/* Sums up the records of the stays that are under way, on their way out, so that no store is needed. It sees
 * a job's records as the site's filters have left them. It belongs to the recorder's thread. */
#pragma once

#include "base/config.h"
#include "record/output.h"
#include "scheduler/summary.h"

typedef struct Digest Digest;

/* `changed` is called after each report of a stay or a mount. A zeroed `next` drops the records. */
Digest *digest_new(const Config *config, RecordOutput next, void (*changed)(void *data), void *data);
void digest_free(Digest *digest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digest, digest_free)

/* For the recorder. It has no `append`. */
RecordOutput digest_output(Digest *digest);

/* Goes on from what an earlier run of the agent had of a stay. */
void digest_resume(Digest *digest, const JobSummary *earlier);

/* Of the stay that this record names; NULL if it has had no totals. */
JobSummary *digest_summarise(Digest *digest, const Record *head);

/* Forgets the stays that were not summarised since the last call. */
void digest_prune(Digest *digest);

/* Adds each mount's latest MountHealthRecord, by path. */
void digest_list_mounts(const Digest *digest, RecordBatch *mounts);
