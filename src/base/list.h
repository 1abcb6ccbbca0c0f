/* A list of strings in one GBytes, each followed by a NUL: the kernel's form for arguments and
 * environments. NULL is an unknown list, which reads as empty. */
#pragma once

#include <glib.h>

/* Copies `size` bytes, and adds the last NUL if they lack it. */
GBytes *list_new(const void *data, gsize size);

GBytes *list_from_strv(const char *const *strings);

/* The item after `item`, the first for NULL, and NULL at the end. */
const char *list_next(GBytes *list, const char *item);

guint list_length(GBytes *list);

/* Adds an item to a list under construction. g_string_free_to_bytes finishes it. */
void list_append(GString *list, const char *item);

/* In a list of NAME=value, the first value for `name`, or NULL. */
const char *list_lookup(GBytes *list, const char *name);
