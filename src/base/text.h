/* Text that came from users: bytes, not always UTF-8. */
#pragma once

#include <glib.h>

/* A copy that is safe on one line of a terminal. Control characters, direction marks and invalid bytes
 * become escapes such as \n and \x1b. */
char *text_printable(const char *text);

/* Of the NULL-terminated `choices`, the one fewest edits away from `word`; NULL if there are none. */
const char *text_nearest(const char *word, const char *const *choices);

/* Parses a whole string as a decimal number. */
gboolean text_to_integer(const char *text, gint64 *value);

/* Parses yes, true, on and 1, or no, false, off and 0, in any letter case. */
gboolean text_to_boolean(const char *text, gboolean *value);

/* In lines such as "anon 4096" or "VmHWM:  12 kB", the number behind the line that starts with `name`.
 * `name` includes its colon, if any. Returns `fallback` where there is no such line. */
gint64 text_find_number(const char *lines, const char *name, gint64 fallback);
