#include "software/rules/text_file.h"

#include "base/error.h"
#include "base/files.h"
#include "base/saved_text.h"
#include "base/units.h"

#define MAX_FILE_BYTES (256 * MIB)

char *text_file_read(const char *path, const char *key, GError **error)
{
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, MAX_FILE_BYTES);
    if (!bytes) {
        fail_errno(error, "cannot read %s", path);
        error_advise(error, "mend %s in [software]", key);
        return NULL;
    }
    char *text = g_bytes_get_size(bytes) < MAX_FILE_BYTES ? saved_text_decode(bytes) : NULL;
    if (!text)
        fail(error, ERROR_INVALID, "%s is not a text file (save it as UTF-8, or mend %s in [software])", path,
             key);
    return text;
}
