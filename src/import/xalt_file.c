#include "import/xalt_file.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/order.h"
#include "base/saved_text.h"
#include "record/record.h"

#define CRC_OPENING "{\"crc\":\"0x"
#define CRC_DIGITS "FFFF"

#define YEAR_2000_SECONDS 946684800.0
#define YEAR_2200_SECONDS 7258118400.0

/* CRC-16/CCITT, a byte at a time. */
static guint16 crc_add(guint16 crc, const char *data, gsize size)
{
    for (gsize i = 0; i < size; i++) {
        guint top = (crc >> 8) ^ (guchar)data[i];
        top ^= top >> 4;
        crc = (guint16)((crc << 8) ^ (top << 12) ^ (top << 5) ^ top);
    }
    return crc;
}

static gboolean crc_holds(const char *text, gsize size, const char *stated)
{
    const gsize start = strlen(CRC_OPENING CRC_DIGITS);
    if (size < start || !g_str_has_prefix(text, CRC_OPENING))
        return FALSE;
    guint16 crc = crc_add(crc_add(0xFFFF, CRC_OPENING CRC_DIGITS, start), text + start, size - start);
    return stated && g_ascii_strtoull(stated, NULL, 16) == crc;
}

/* XALT writes a NUL for each byte that is not UTF-8. */
static char *replace_nuls(char *text)
{
    for (char *escape = text; (escape = strchr(escape, '\\')) && escape[1]; escape += 2) {
        if (g_str_has_prefix(escape, "\\u0000"))
            memcpy(escape, (char[]){'\\', 'u', 'f', 'f', 'f', 'd'}, 6);
    }
    return text;
}

json_t *xalt_parse(GBytes *content, GError **error)
{
    g_autofree char *text = saved_text_decode(content);
    gsize size = text ? strlen(g_strstrip(text)) : 0;
    if (size == 0) {
        fail(error, ERROR_INVALID, text ? "it is empty" : "it has NUL bytes, and so is not JSON in UTF-8");
        return NULL;
    }
    g_autofree char *readable = replace_nuls(g_utf8_make_valid(text, (gssize)size));
    json_error_t fault;
    g_autoptr(json_t) document = json_loads(readable, JSON_DECODE_INT_AS_REAL, &fault);
    const json_t *crc = json_object_get(document, "crc");
    /* The parser's own words quote the file, which may hold secrets. */
    if (!document)
        fail(error, ERROR_INVALID, "its JSON is damaged or cut short at byte %d", fault.position);
    else if (crc && !crc_holds(text, size, json_string_value(crc)))
        fail(error, ERROR_INVALID, "its CRC is wrong, so it was changed or reformatted after XALT wrote it");
    else
        return g_steal_pointer(&document);
    return NULL;
}

const char *xalt_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    gboolean known =
        text && *text && g_ascii_strcasecmp(text, "unknown") != 0 && !g_str_equal(text, "<unknown>");
    return known ? text : NULL;
}

double xalt_number(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    if (json_is_number(value))
        return json_number_value(value);
    const char *text = xalt_text(object, name);
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : NAN;
    return end && *end == '\0' ? number : NAN;
}

gint64 xalt_time_us(const json_t *object, const char *name)
{
    double seconds = xalt_number(object, name);
    return seconds >= YEAR_2000_SECONDS && seconds < YEAR_2200_SECONDS ? llround(seconds * SECOND_US)
                                                                       : UNKNOWN;
}

GBytes *xalt_list(const json_t *array)
{
    if (!json_is_array(array))
        return NULL;
    GString *list = g_string_new(NULL);
    for (gsize i = 0; i < json_array_size(array); i++) {
        if (json_is_string(json_array_get(array, i)))
            list_append(list, json_string_value(json_array_get(array, i)));
    }
    return g_string_free_to_bytes(list);
}

static GBytes *set_from(const char **texts, gsize count)
{
    GString *list = g_string_new(NULL);
    qsort(texts, count, sizeof *texts, order_texts);
    for (gsize i = 0; i < count; i++) {
        if (*texts[i] && (i == 0 || !g_str_equal(texts[i], texts[i - 1])))
            list_append(list, texts[i]);
    }
    return g_string_free_to_bytes(list);
}

GBytes *xalt_set(const json_t *array, gboolean (*wanted)(const char *text))
{
    if (!json_is_array(array))
        return NULL;
    g_autofree const char **texts = g_new(const char *, json_array_size(array) + 1);
    gsize count = 0;
    for (gsize i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        const char *text = json_string_value(json_is_array(item) ? json_array_get(item, 0) : item);
        if (text && (!wanted || wanted(text)))
            texts[count++] = text;
    }
    return set_from(texts, count);
}

GBytes *xalt_split_set(const char *text)
{
    if (!text)
        return NULL;
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    return set_from((const char **)parts, g_strv_length(parts));
}
