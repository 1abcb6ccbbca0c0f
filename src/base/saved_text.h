/* Text files as editors save them, on any system. */
#pragma once

#include <glib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* For a file that starts so, "UTF-16LE" or "UTF-16BE"; NULL if it is not in UTF-16. */
const char *saved_text_utf16(const char *start, gsize size);

/* Turns UTF-16 into UTF-8, takes off a byte order mark, and ends every line with \n. Other bytes stay as they
 * are. NULL if it holds a NUL, as no text does. */
char *saved_text_decode(GBytes *content);
