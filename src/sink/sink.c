#include "sink/sink.h"

#include "base/error.h"

static const SinkType *const types[] = {
    &store_sink,
};

const ConfigKey sink_keys[] = {
    {"sink.*", "type", CONFIG_TEXT},
    {"sink.*", "path", CONFIG_TEXT},
    {0},
};

const SinkType *sink_type_find(const char *type, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        if (type && g_ascii_strcasecmp(types[i]->type, type) == 0)
            return types[i];
        g_string_append_printf(known, " %s", types[i]->type);
    }
    if (type)
        fail(error, ERROR_INVALID, "there is no sink of type \"%s\" (write one of:%s)", type, known->str);
    else
        fail(error, ERROR_INVALID, "a sink needs a type (set type to one of:%s)", known->str);
    return NULL;
}
