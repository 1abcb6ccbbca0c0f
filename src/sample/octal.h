/* In its lists of mounts, the kernel writes spaces, tabs, newlines and backslashes in octal. */
#pragma once

#include <glib.h>

/* Any other backslash stays as it is. */
char *octal_unescape(const char *field);
