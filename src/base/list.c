#include "base/list.h"

#include <string.h>

GBytes *list_new(const void *data, gsize size)
{
    if (size == 0 || ((const char *)data)[size - 1] == '\0')
        return g_bytes_new(data, size);
    char *copy = g_malloc(size + 1);
    memcpy(copy, data, size);
    copy[size] = '\0';
    return g_bytes_new_take(copy, size + 1);
}

GBytes *list_from_strv(const char *const *strings)
{
    GString *list = g_string_new(NULL);
    for (; *strings; strings++)
        list_append(list, *strings);
    return g_string_free_to_bytes(list);
}

const char *list_next(GBytes *list, const char *item)
{
    gsize size = 0;
    const char *data = list ? g_bytes_get_data(list, &size) : NULL;
    if (size == 0)
        return NULL;
    const char *next = item ? item + strlen(item) + 1 : data;
    return next < data + size ? next : NULL;
}

guint list_length(GBytes *list)
{
    guint length = 0;
    for (const char *item = NULL; (item = list_next(list, item));)
        length++;
    return length;
}

void list_append(GString *list, const char *item)
{
    g_string_append_len(list, item, (gssize)strlen(item) + 1);
}

const char *list_lookup(GBytes *list, const char *name)
{
    gsize length = strlen(name);
    for (const char *item = NULL; (item = list_next(list, item));) {
        if (strncmp(item, name, length) == 0 && item[length] == '=')
            return item + length + 1;
    }
    return NULL;
}
