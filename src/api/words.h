/* Lists in the configuration of servers and their clients. */
#pragma once

#include <glib.h>

/* The words between spaces and commas. `list` may be NULL. */
GStrv words_split(const char *list);
