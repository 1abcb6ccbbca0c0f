#include "sink/sink.h"

#include "base/error.h"

const SinkType *const sink_types[] = {
    &store_sink, &server_sink,        &sgas_sink,  &influxdb_sink, &prometheus_sink,
    &kafka_sink, &elasticsearch_sink, &files_sink, NULL,
};

const ConfigKey sink_keys[] = {
    {"sink.*", "type", CONFIG_TEXT},
    {"sink.*", "path", CONFIG_TEXT},
    {"sink.*", "url", CONFIG_TEXT},
    {"sink.*", "certificate_file", CONFIG_TEXT},
    {"sink.*", "key_file", CONFIG_TEXT},
    {"sink.*", "ca_file", CONFIG_TEXT},
    {"sink.*", "token_file", CONFIG_TEXT},
    {"sink.*", "user", CONFIG_TEXT},
    {"sink.*", "password_file", CONFIG_TEXT},
    {"sink.*", "records", CONFIG_TEXT},
    {"sink.*", "run_by", CONFIG_CHOICE, NULL, "agent server both"},
    {"sink.*", "timeout", CONFIG_DURATION, "60s", "100ms"},
    {"sink.*", "interval", CONFIG_DURATION, "5 min"},
    {"sink.*", "wait", CONFIG_DURATION, "30 min"},
    {"sink.*", "cluster", CONFIG_TEXT},
    {"sink.*", "machine", CONFIG_TEXT},
    {"sink.*", "max_series", CONFIG_INTEGER, NULL, "1"},
    {0},
};

const SinkType *sink_type_find(const char *type, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const SinkType *const *each = sink_types; *each; each++) {
        if (type && g_ascii_strcasecmp((*each)->type, type) == 0)
            return *each;
        g_string_append_printf(known, " %s", (*each)->type);
    }
    if (type)
        fail(error, ERROR_INVALID, "there is no sink of type \"%s\" (write one of:%s)", type, known->str);
    else
        fail(error, ERROR_INVALID, "a sink needs a type (set type to one of:%s)", known->str);
    return NULL;
}

static gboolean has_key(const SinkType *type, const char *name)
{
    const ConfigKey *key = type->keys;
    while (key && key->name && !g_str_equal(key->name, name))
        key++;
    return key && key->name;
}

const SinkType *sink_type_of(const Config *config, const char *section, GError **error)
{
    const SinkType *type = sink_type_find(config_text(config, section, "type"), error);
    for (const SinkType *const *other = sink_types; type && *other; other++) {
        for (const ConfigKey *key = (*other)->keys; key && key->name; key++) {
            g_autofree char *place = config_place(config, section, key->name);
            if (!place || has_key(type, key->name))
                continue;
            fail(error, ERROR_INVALID, "%s is a key of %s sinks, and this one is %s (remove it from %s)",
                 key->name, (*other)->type, type->type, place);
            return NULL;
        }
    }
    return type;
}

SinkResult sink_result_of(GError *failure, GError **error)
{
    SinkResult result = g_error_matches(failure, ERROR_DOMAIN, ERROR_INVALID) ? SINK_REJECTED : SINK_RETRY;
    g_propagate_error(error, failure);
    return result;
}
