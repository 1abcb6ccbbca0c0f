/* What a reader can be asked. A question is a JSON object, and its answer is records without heads. */
#pragma once

#include "base/identity.h"
#include "record/json.h"
#include "record/record.h"

typedef enum {
    INSPECT_PROGRAM,        /* a UsesRecord: the file's build id, loader and conda environment */
    INSPECT_SYSTEM_PACKAGE, /* a UsesRecord: the distribution's package; only outside containers, as it may
                               run rpm */
    INSPECT_PACKAGES,       /* PackageRecords */
    INSPECT_LINK,           /* a LinkRecord */
} Inspection;

/* `details` may be NULL. With a stamp, it is answered only where `path` still leads to that very file. */
json_t *inspections_ask(Inspection inspection, const char *path, const FileStamp *stamp, json_t *details);

/* Only in a reader. Returns FALSE if it could not look. */
gboolean inspections_answer(const json_t *question, RecordBatch *answer);
