/* Notes of the imports whose scripts wait for jobs, so that an import of jobs can run them again. */
#pragma once

#include "import/import.h"

/* After an import of scripts: keeps a note of it in the scratch directory, or removes that if none waits. */
gboolean waiting_note(const ImportRequest *request, const ImportSummary *summary, GError **error);

/* After an import of jobs, all delivered: runs each noted import, with the rest of `like`. Adds to `waiting`.
 */
gboolean waiting_retry(const ImportRequest *like, ImportSummary *summary, GError **error);
