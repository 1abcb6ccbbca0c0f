/* What a STARTD_CRON job prints: an ad for each slot with a job, and then one for all slots. */
#pragma once

#include "scheduler/summary.h"

/* A summary that is not current, or NULL, gives ads that take back the earlier ones. */
void cron_write_ads(GString *text, const NodeSummary *summary, gboolean is_current, gint64 now_us);
