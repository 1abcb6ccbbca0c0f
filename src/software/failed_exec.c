#include "software/failed_exec.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "software/build_id.h"
#include "software/user_file.h"

enum {
    LONGEST_FIRST_LINE = 256 /* that the kernel reads */
};

/* As for the kernel, a carriage return is part of the name. */
static char *read_interpreter(int file)
{
    char line[LONGEST_FIRST_LINE + 1] = "";
    if (pread(file, line, LONGEST_FIRST_LINE, 0) < 0)
        return NULL;
    if (g_str_has_prefix(line, "#!")) {
        const char *name = line + 2 + strspn(line + 2, " \t");
        return g_strndup(name, strcspn(name, " \t\n"));
    }
    g_auto(Binary) binary = binary_open(file);
    return binary_loader(&binary);
}

void failed_exec_inspect(const char *path, RecordBatch *answer)
{
    auto_descriptor file = user_file_open(path);
    g_autofree char *interpreter = file < 0 ? NULL : read_interpreter(file);
    if (!interpreter || !*interpreter || access(interpreter, F_OK) == 0 ||
        (errno != ENOENT && errno != ENOTDIR))
        return;
    FailedCallRecord *call = record_new(RECORD_FAILED_CALL);
    call->path = g_steal_pointer(&interpreter);
    g_ptr_array_add(answer, call);
}
