/* What a reader can be asked. An answer is records without heads. */
#pragma once

#include "base/identity.h"
#include "record/record.h"

typedef enum {
    INSPECT_PROGRAM,        /* a UsesRecord: the file's build id, loader and conda environment */
    INSPECT_SYSTEM_PACKAGE, /* a UsesRecord: the distribution's package */
    INSPECT_PACKAGES,       /* PackageRecords */
    INSPECT_LINK,           /* a LinkRecord */
    INSPECT_ERROR_FILE,     /* an ErrorOutputRecord */
    INSPECT_FAILED_EXEC,    /* a FailedCallRecord: the interpreter that is missing */
} Inspection;

/* A question is this, the path with its NUL, and the details. Agent and reader are one program, so they agree
 * on the layout. */
typedef struct {
    guint64 size; /* of what follows */
    guint64 inspection;
    FileStamp stamp;
} QuestionHead;

/* `details` may be NULL: it is JSON for packages, link_question's for a link, or an ErrorFileQuestion. With a
 * stamp, it is answered only where `path` still leads to that very file. */
GBytes *inspections_ask(Inspection inspection, const char *path, const FileStamp *stamp, GBytes *details);

/* Only in a reader. Returns FALSE if it could not look. */
gboolean inspections_answer(const QuestionHead *head, GBytes *rest, RecordBatch *answer);
