#include "sample/octal.h"

#include <string.h>

char *octal_unescape(const char *field)
{
    GString *plain = g_string_new(NULL);
    for (; *field; field++) {
        if (*field == '\\' && strspn(field + 1, "01234567") >= 3) {
            g_string_append_c(plain, (field[1] - '0') * 64 + (field[2] - '0') * 8 + (field[3] - '0'));
            field += 3;
        } else {
            g_string_append_c(plain, *field);
        }
    }
    return g_string_free(plain, FALSE);
}
