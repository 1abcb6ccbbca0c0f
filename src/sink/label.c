#include "sink/label.h"

#include <string.h>

enum {
    LONGEST_LABEL = 256, /* in bytes of the text; beyond it, a digest stands for the rest */
    DIGEST_DIGITS = 16,
};

void label_append(GString *line, const char *text, const char *quoted)
{
    const char *next = text;
    while (*next && next - text < LONGEST_LABEL) {
        gunichar character = (guchar)*next < 0x80 ? (gunichar)*next : g_utf8_get_char_validated(next, -1);
        if (!g_unichar_validate(character) || g_unichar_iscntrl(character) || *next == '\\' || *next == '%') {
            g_string_append_printf(line, "%%%02X", (guchar)*next++);
            continue;
        }
        if (strchr(quoted, *next))
            g_string_append_c(line, '\\');
        g_string_append_unichar(line, character);
        next = g_utf8_next_char(next);
    }
    if (*next) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, next, -1);
        g_string_append_printf(line, "...%.*s", DIGEST_DIGITS, digest);
    }
}
