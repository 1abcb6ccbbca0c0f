#include "record/json.h"

#include <string.h>

#include "base/list.h"
#include "record/record.h"

static json_t *readable_string(const char *data, gsize size)
{
    g_autofree char *valid = g_utf8_make_valid(data, (gssize)size);
    return json_string_nocheck(valid);
}

static json_t *base64_string(const char *data, gsize size)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)data, size);
    return json_string_nocheck(encoded);
}

static void put_exact(json_t *object, const char *name, json_t *value)
{
    g_autofree char *exact_name = g_strconcat(name, "_base64", NULL);
    json_object_set_new(object, exact_name, value);
}

static void put_data(json_t *object, const char *name, const char *data, gsize size)
{
    if (g_utf8_validate(data, (gssize)size, NULL)) {
        json_object_set_new(object, name, json_stringn_nocheck(data, size));
        return;
    }
    json_object_set_new(object, name, readable_string(data, size));
    put_exact(object, name, base64_string(data, size));
}

void json_put_text(json_t *object, const char *name, const char *text)
{
    if (text)
        put_data(object, name, text, strlen(text));
    else
        json_object_set_new(object, name, json_null());
}

void json_put_bytes(json_t *object, const char *name, GBytes *bytes)
{
    if (bytes && g_bytes_get_size(bytes) > 0)
        put_data(object, name, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    else
        json_put_text(object, name, bytes ? "" : NULL);
}

static json_t *list_to_array(GBytes *list, json_t *(*convert)(const char *data, gsize size))
{
    json_t *array = json_array();
    for (const char *item = NULL; (item = list_next(list, item));)
        json_array_append_new(array, convert(item, strlen(item)));
    return array;
}

void json_put_list(json_t *object, const char *name, GBytes *list)
{
    json_object_set_new(object, name, list ? list_to_array(list, readable_string) : json_null());
    for (const char *item = NULL; (item = list_next(list, item));) {
        if (!g_utf8_validate(item, -1, NULL)) {
            put_exact(object, name, list_to_array(list, base64_string));
            return;
        }
    }
}

void json_put_number(json_t *object, const char *name, gint64 number)
{
    json_object_set_new(object, name, number == UNKNOWN ? json_null() : json_integer(number));
}

static const json_t *get_exact(const json_t *object, const char *name)
{
    g_autofree char *exact_name = g_strconcat(name, "_base64", NULL);
    return json_object_get(object, exact_name);
}

static GBytes *string_to_bytes(const json_t *string, gboolean base64)
{
    if (!json_is_string(string))
        return NULL;
    if (!base64)
        return g_bytes_new(json_string_value(string), json_string_length(string));
    gsize size;
    guchar *data = g_base64_decode(json_string_value(string), &size);
    return g_bytes_new_take(data, size);
}

static char *bytes_to_text(GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    return g_strndup(size > 0 ? data : "", size);
}

GBytes *json_dup_bytes(const json_t *object, const char *name)
{
    const json_t *readable = json_object_get(object, name);
    const json_t *exact = readable ? get_exact(object, name) : NULL;
    return string_to_bytes(exact ? exact : readable, exact != NULL);
}

json_t *json_put_object(json_t *object, const char *name)
{
    json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

json_t *json_put_array(json_t *object, const char *name)
{
    json_object_set_new(object, name, json_array());
    return json_object_get(object, name);
}

json_t *json_add_object(json_t *array)
{
    json_array_append_new(array, json_object());
    return json_array_get(array, json_array_size(array) - 1);
}

char *json_dup_text(const json_t *object, const char *name)
{
    g_autoptr(GBytes) bytes = json_dup_bytes(object, name);
    return bytes ? bytes_to_text(bytes) : NULL;
}

GBytes *json_dup_list(const json_t *object, const char *name)
{
    const json_t *exact = get_exact(object, name);
    const json_t *array = exact ? exact : json_object_get(object, name);
    if (!json_is_array(array))
        return NULL;
    g_autoptr(GString) list = g_string_new(NULL);
    for (gsize i = 0; i < json_array_size(array); i++) {
        g_autoptr(GBytes) bytes = string_to_bytes(json_array_get(array, i), exact != NULL);
        if (!bytes)
            return NULL;
        g_autofree char *item = bytes_to_text(bytes);
        list_append(list, item);
    }
    return g_string_free_to_bytes(g_steal_pointer(&list));
}

gint64 json_get_number(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_integer(value) ? json_integer_value(value) : UNKNOWN;
}

const char *json_get_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}
