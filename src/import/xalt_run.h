/* XALT's record of a run's start or end. Each run is a stay of its own, so that it needs no other file. */
#pragma once

#include "import/import.h"
#include "record/json.h"

/* Adds the run's records. Returns a PackageRecord with the run's stay and executable, for its packages to
 * start from. Fails with ERROR_INVALID. */
PackageRecord *xalt_run_read(const json_t *document, const ImportFile *file, RecordBatch *records,
                             GError **error);
