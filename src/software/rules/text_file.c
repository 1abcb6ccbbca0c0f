#include "software/rules/text_file.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

#define MAX_FILE_BYTES (256 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *text_file_read(const char *path, const char *key, GError **error)
{
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, MAX_FILE_BYTES);
    if (!bytes) {
        fail_errno(error, "cannot read %s", path);
        error_advise(error, "mend %s in [software]", key);
        return NULL;
    }
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);
    g_autofree char *converted = NULL;
    if (size == 0)
        return g_strdup("");
    if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff"))
        text = converted = g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
    if (!text || size >= MAX_FILE_BYTES || strlen(text) != size) {
        fail(error, ERROR_INVALID, "%s is not a text file (save it as UTF-8, or mend %s in [software])", path,
             key);
        return NULL;
    }
    return g_strdup(g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text);
}
