#include "documents.h"

#include "unit.h"

#include "api/api.h"

json_t *document_parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_error_t error;
    json_t *document = json_loads(quoted, JSON_DECODE_ANY, &error);
    if (!document)
        fail_msg("%s in %s", error.text, quoted);
    return document;
}

static gboolean matches(json_t *actual, json_t *expected)
{
    if (json_is_object(expected) && json_is_object(actual)) {
        for (void *at = json_object_iter(expected); at; at = json_object_iter_next(expected, at)) {
            if (!matches(json_object_get(actual, json_object_iter_key(at)), json_object_iter_value(at)))
                return FALSE;
        }
        return TRUE;
    }
    if (json_is_array(expected) && json_is_array(actual)) {
        for (gsize i = 0; i < json_array_size(expected); i++) {
            if (!matches(json_array_get(actual, i), json_array_get(expected, i)))
                return FALSE;
        }
        return json_array_size(actual) == json_array_size(expected);
    }
    return json_equal(actual, expected);
}

void unit_assert_document(const char *file, int line, const json_t *actual, const char *expected)
{
    g_autofree char *printed = json_dumps(actual, API_DUMP_FLAGS | JSON_ENCODE_ANY);
    g_autoptr(json_t) read_back = printed ? json_loads(printed, JSON_DECODE_ANY, NULL) : NULL;
    g_autoptr(json_t) wanted = document_parse(expected);
    if (!matches(read_back, wanted))
        unit_fail(file, line, "expected %s\nin %s", expected, printed ? printed : "(nothing)");
}
