#include "api/rollups/numbering.h"

#include <string.h>

void numbering_clear(Numbering *numbering)
{
    g_clear_pointer(&numbering->numbers, g_hash_table_unref);
    g_clear_pointer(&numbering->values, g_ptr_array_unref);
}

/* FNV-1a. GLib's hash gives arrays of small numbers few different values. */
static guint hash_bytes(const void *bytes)
{
    gsize size;
    const guint8 *data = g_bytes_get_data((GBytes *)bytes, &size);
    guint32 hash = 2166136261U;
    for (gsize i = 0; i < size; i++)
        hash = (hash ^ data[i]) * 16777619U;
    return hash;
}

guint32 numbering_add(Numbering *numbering, const void *data, gsize size)
{
    if (!numbering->values)
        *numbering = (Numbering){g_hash_table_new(hash_bytes, g_bytes_equal),
                                 g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    g_autoptr(GBytes) key = g_bytes_new_static(data, size);
    void *number;
    if (g_hash_table_lookup_extended(numbering->numbers, key, NULL, &number))
        return GPOINTER_TO_UINT(number);
    GBytes *value = g_bytes_new(data, size);
    guint32 next = numbering_count(numbering);
    g_hash_table_insert(numbering->numbers, value, GUINT_TO_POINTER(next));
    g_ptr_array_add(numbering->values, value);
    return next;
}

guint32 numbering_add_text(Numbering *numbering, const char *text)
{
    return numbering_add(numbering, text, text ? strlen(text) + 1 : 0);
}

guint32 numbering_count(const Numbering *numbering)
{
    return numbering->values ? numbering->values->len : 0;
}

const void *numbering_get(const Numbering *numbering, guint32 number, gsize *size)
{
    return g_bytes_get_data(numbering->values->pdata[number], size);
}
