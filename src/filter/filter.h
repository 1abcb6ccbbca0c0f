/* Leaves out what the site does not want kept, working on records alone. A job's state, totals, mounts and
 * samples always pass, and the job gets gaps that count what did not. docs/filters.md has the rules. */
#pragma once

#include "base/config.h"
#include "record/output.h"

/* [filter.NAME] and [sampling.NAME]. */
extern const ConfigKey filter_keys[];

/* Safe from any thread. */
typedef struct Filter Filter;

/* Looks up the users that the configuration names. Nothing later asks a name service. */
Filter *filter_new(const Config *config, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* Takes over what `earlier` remembers of stays. `filter` is new, and no other thread may use either. */
void filter_inherit(Filter *filter, Filter *earlier);

/* Puts in `kept` the records that pass, or changed copies of them, and in `added` the gaps and the records
 * that it held back from earlier batches. It learns from a whole batch before it judges any of it, so to
 * prune a stored job, give it all of that job at once. */
void filter_apply(Filter *filter, const RecordBatch *batch, RecordBatch *kept, RecordBatch *added);

/* The same for records that it will never see more of. It remembers nothing. As a RecordJudge, its context is
 * the filter. */
void filter_judge(void *context, const RecordBatch *batch, RecordBatch *kept, RecordBatch *added);

/* Whether no section is configured. */
gboolean filter_is_empty(const Filter *filter);

/* An output in front of `next`; `next` itself if nothing is configured. A filter has only one. */
RecordOutput filter_output(Filter *filter, RecordOutput next);

enum {
    FILTER_MOST_STAYS = 262144, /* beyond either of these, it forgets the one that has been silent longest */
    FILTER_MOST_BYTES = 256 << 20,

    /* Remembered for records that come after a stay's last totals; or as many as have not ended, if more. */
    FILTER_MOST_ENDED_STAYS = 32,
};

/* How many stays it remembers. */
guint filter_stay_count(Filter *filter);
