/* One job in one document: the API's "show", without its longest lists. */
#pragma once

#include "api/api.h"

/* The job has its totals and its software. `store` may be NULL. Where it does not give this job for the job's
 * id, as when the id was used again, the summary is made from `job` alone, and has a gap that says so. Unless
 * it `may_quote`, findings of failure lack every text that can have words of the script or the error output.
 */
json_t *job_summary(Store *store, const Rules *rules, const Job *job, gboolean may_quote, GError **error);
