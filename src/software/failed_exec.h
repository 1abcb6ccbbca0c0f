/* An exec fails in the same way for want of a file as for want of its interpreter. Only for a reader: see
 * inspector.h. */
#pragma once

#include "record/storage.h"

/* Adds a FailedCallRecord with the interpreter as its path, if the file is there and its interpreter is not.
 */
void failed_exec_inspect(const char *path, RecordBatch *answer);
