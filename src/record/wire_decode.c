#include "record/wire.h"

#include <string.h>

#include "base/error.h"
#include "record/json.h"
#include "record/schema.h"
#include "record/wire_plain.h"

RecordKind wire_find_kind(const char *name)
{
    RecordKind kind = 0;
    while (kind != RECORD_FOREIGN && !g_str_equal(record_schema(kind)->name, name))
        kind++;
    return kind;
}

gint64 wire_find_choice(const char *const *choices, const char *name)
{
    for (gint64 i = 0; choices[i]; i++) {
        if (g_str_equal(choices[i], name))
            return i;
    }
    return UNKNOWN;
}

/* Returns FALSE if the value is of the wrong type. */
static gboolean read_field(void *record, const Field *field, const json_t *object)
{
    const json_t *value = json_object_get(object, field->name);
    if (!value || json_is_null(value))
        return TRUE;
    switch (field->type) {
    case FIELD_INTEGER:
        FIELD_NUMBER(record, field) = json_integer_value(value);
        return json_is_integer(value);
    case FIELD_BOOLEAN:
        FIELD_NUMBER(record, field) = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_CHOICE:
        if (json_is_string(value))
            FIELD_NUMBER(record, field) = wire_find_choice(field->choices, json_string_value(value));
        return json_is_string(value);
    case FIELD_STRING:
        FIELD_TEXT(record, field) = json_dup_text(object, field->name);
        return FIELD_TEXT(record, field) != NULL;
    default:
        FIELD_DATA(record, field) = field->type == FIELD_BYTES ? json_dup_bytes(object, field->name)
                                                               : json_dup_list(object, field->name);
        return FIELD_DATA(record, field) != NULL;
    }
}

static void *read_foreign(const json_t *object, const char *line, gsize length)
{
    ForeignRecord *record = record_new(RECORD_FOREIGN);
    record->head.cluster = json_dup_text(object, "cluster");
    record->head.job = json_dup_text(object, "job");
    record->head.time_us = json_get_number(object, "time_us");
    record->line = g_bytes_new(line, length - (line[length - 1] == '\n'));
    return record;
}

WireShape wire_measure(const char *line, gsize length)
{
    WireShape shape = {0};
    gboolean quoted = FALSE;
    gint64 depth = 0;
    for (gsize i = 0; i < length; i++) {
        if (line[i] == '"') {
            quoted = !quoted;
        } else if (quoted) {
            i += line[i] == '\\';
        } else {
            gboolean opens = line[i] == '[' || line[i] == '{';
            depth += opens - (line[i] == ']' || line[i] == '}');
            shape.depth = MAX(shape.depth, depth);
            shape.values += opens || line[i] == ',';
        }
    }
    return shape;
}

void *wire_decode_any(const char *line, gsize length, GError **error)
{
    if (wire_measure(line, length).depth > WIRE_MAX_DEPTH) {
        fail(error, ERROR_INVALID, "not a record: it is nested more than %d deep", WIRE_MAX_DEPTH);
        return NULL;
    }
    json_error_t problem;
    g_autoptr(json_t) object = json_loadb(line, length, 0, &problem);
    const char *name = json_get_text(object, "kind");
    gint64 version = json_get_number(object, "v");
    if (!name || version == UNKNOWN) {
        fail(error, ERROR_INVALID, "not a record: %s", object ? "it lacks \"v\" or \"kind\"" : problem.text);
        return NULL;
    }
    RecordKind kind = wire_find_kind(name);
    if (kind == RECORD_FOREIGN || version != WIRE_VERSION)
        return read_foreign(object, line, length);

    auto_record Record *record = record_new(kind);
    for (const Field *field = record_schema(kind)->fields; field->name; field++) {
        if (!read_field(record, field, object)) {
            fail(error, ERROR_INVALID, "\"%s\" of a %s record has the wrong type", field->name, name);
            return NULL;
        }
    }
    return g_steal_pointer(&record);
}

void *wire_decode(const char *line, gsize length, GError **error)
{
    void *record = wire_decode_plain(line, length);
    return record ? record : wire_decode_any(line, length, error);
}

gboolean wire_decode_lines(const char *text, gsize length, RecordBatch *batch, GError **error)
{
    for (gsize start = 0, number = 1; start < length; number++) {
        const char *newline = memchr(text + start, '\n', length - start);
        gsize end = newline ? (gsize)(newline - text) : length;
        if (end > start) {
            void *record = wire_decode(text + start, end - start, error);
            if (!record) {
                g_prefix_error(error, "line %zu: ", number);
                return FALSE;
            }
            g_ptr_array_add(batch, record);
        }
        start = end + 1;
    }
    return TRUE;
}
