/* Every record passes through here, and building jansson values for it costs more than all the rest of its
 * way to disk. So the common case is written directly, and only text that is not UTF-8 goes through jansson.
 */
#include "record/wire.h"

#include <stdlib.h>
#include <string.h>

#include "record/json.h"
#include "record/schema.h"
#include "record/wire_plain.h"

static void write_integer(GString *out, gint64 number)
{
    char digits[24];
    char *end = digits + sizeof digits, *start = end;
    guint64 rest = number < 0 ? -(guint64)number : (guint64)number;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    g_string_append_len(out, start, end - start);
}

/* Writes the character that ends a plain run, and returns its length: 0 for a NUL or for invalid UTF-8. */
static gsize write_special(GString *out, const char *text, gsize size)
{
    char byte = *text;
    if ((guchar)byte >= 0x80) {
        gsize length = character_length(text, size);
        g_string_append_len(out, text, (gssize)length);
        return length;
    }
    if (byte == '\n' || byte == '\t')
        g_string_append_len(out, byte == '\n' ? "\\n" : "\\t", 2);
    else if (byte == '"' || byte == '\\')
        g_string_append_c(g_string_append_c(out, '\\'), byte);
    else
        g_string_append_printf(out, "\\u%04x", byte);
    return byte != '\0';
}

/* Returns FALSE, having written a part, unless the text is UTF-8 without a NUL. */
static gboolean write_string(GString *out, const char *text, gsize size)
{
    g_string_append_c(out, '"');
    for (gsize at = 0, length; at < size; at += length) {
        length = plain_length(text + at, size - at);
        if (length > 0)
            g_string_append_len(out, text + at, (gssize)length);
        else if ((length = write_special(out, text + at, size - at)) == 0)
            return FALSE;
    }
    g_string_append_c(out, '"');
    return TRUE;
}

static gboolean write_list(GString *out, GBytes *list)
{
    g_string_append_c(out, '[');
    gsize size;
    const char *items = g_bytes_get_data(list, &size);
    for (gsize at = 0, length; at < size; at += length + 1) {
        if (at > 0)
            g_string_append_c(out, ',');
        length = strnlen(items + at, size - at);
        if (!write_string(out, items + at, length))
            return FALSE;
    }
    g_string_append_c(out, ']');
    return TRUE;
}

static gboolean write_value(GString *out, const void *record, const Field *field)
{
    switch (field->type) {
    case FIELD_INTEGER:
        write_integer(out, FIELD_NUMBER(record, field));
        return TRUE;
    case FIELD_BOOLEAN:
        g_string_append(out, FIELD_NUMBER(record, field) ? "true" : "false");
        return TRUE;
    case FIELD_CHOICE: {
        const char *name = field->choices[FIELD_NUMBER(record, field)];
        return write_string(out, name, strlen(name));
    }
    case FIELD_STRING:
        return write_string(out, FIELD_TEXT(record, field), strlen(FIELD_TEXT(record, field)));
    case FIELD_BYTES:
        return write_string(out, g_bytes_get_data(FIELD_DATA(record, field), NULL),
                            g_bytes_get_size(FIELD_DATA(record, field)));
    default:
        return write_list(out, FIELD_DATA(record, field));
    }
}

static void write_with_base64(GString *out, const void *record, const Field *field)
{
    g_autoptr(json_t) object = json_object();
    if (field->type == FIELD_STRING)
        json_put_text(object, field->name, FIELD_TEXT(record, field));
    else if (field->type == FIELD_BYTES)
        json_put_bytes(object, field->name, FIELD_DATA(record, field));
    else
        json_put_list(object, field->name, FIELD_DATA(record, field));
    char *members = json_dumps(object, JSON_COMPACT | JSON_EMBED);
    g_string_append(out, members);
    free(members);
}

static void write_field(GString *out, const void *record, const Field *field)
{
    gboolean known = field_is_number(field) ? FIELD_NUMBER(record, field) != UNKNOWN
                                            : G_STRUCT_MEMBER(void *, record, field->offset) != NULL;
    if (!known)
        return;
    gsize start = g_string_append_c(out, ',')->len;
    g_string_append_c(out, '"');
    g_string_append(out, field->name);
    g_string_append_len(out, "\":", 2);
    if (!write_value(out, record, field))
        write_with_base64(g_string_truncate(out, start), record, field);
}

void wire_encode(const void *record, GString *out)
{
    RecordKind kind = ((const Record *)record)->kind;
    if (kind == RECORD_FOREIGN) {
        GBytes *line = ((const ForeignRecord *)record)->line;
        g_string_append_len(out, g_bytes_get_data(line, NULL), (gssize)g_bytes_get_size(line));
        g_string_append_c(out, '\n');
        return;
    }
    const RecordSchema *schema = record_schema(kind);
    g_string_append(out, "{\"v\":" G_STRINGIFY(WIRE_VERSION) ",\"kind\":");
    write_string(out, schema->name, strlen(schema->name));
    for (const Field *field = schema->fields; field->name; field++)
        write_field(out, record, field);
    g_string_append(out, "}\n");
}
