/* Gives equal values the same number, from 0 up. */
#pragma once

#include <glib.h>

typedef struct {
    GHashTable *numbers;
    GPtrArray *values; /* GBytes, by number */
} Numbering;

/* It starts as zeros. */
void numbering_clear(Numbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Numbering, numbering_clear)

guint32 numbering_add(Numbering *numbering, const void *data, gsize size);

/* Its value has the NUL. NULL is the value of no bytes. */
guint32 numbering_add_text(Numbering *numbering, const char *text);

guint32 numbering_count(const Numbering *numbering);

/* `size` may be NULL. */
const void *numbering_get(const Numbering *numbering, guint32 number, gsize *size);
