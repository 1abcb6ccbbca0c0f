/* `report software` without roll-ups. */
#pragma once

#include "store/store.h"

/* Reads the rows of jobs and executables in one join, with no work but what the answer needs. It names and
 * adds up as the store does. For finished jobs whose CPU time all belongs to executables. */
Report *raw_report(Store *store, const ReportQuestion *question, GError **error);
