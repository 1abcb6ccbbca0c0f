#include "sink/kafka/properties.h"

#include <string.h>

#include "base/credentials.h"
#include "base/error.h"
#include "sink/token_file.h"

/* The cursor may move only on what the brokers have, and a message that timed out could arrive twice. */
static const char *const fixed[] = {"acks",
                                    "request.required.acks",
                                    "message.timeout.ms",
                                    "delivery.timeout.ms",
                                    "delivery.report.only.error",
                                    "transactional.id",
                                    NULL};

static void property_clear(void *pointer)
{
    Property *property = pointer;
    g_free(property->name);
    g_free(property->value);
    g_free(property->origin);
}

static void add(GArray *properties, const char *name, const char *value, const char *origin)
{
    if (value)
        g_array_append_vals(properties, &(Property){g_strdup(name), g_strdup(value), g_strdup(origin)}, 1);
}

static gboolean add_line(GArray *properties, char *line, const char *origin, GError **error)
{
    char *sign = strchr(line, '=');
    if (!sign)
        return fail(error, ERROR_INVALID, "cannot understand %s (write name=value)", origin);
    *sign = '\0';
    const char *name = g_strstrip(line);
    if (g_strv_contains(fixed, g_str_has_prefix(name, "topic.") ? name + strlen("topic.") : name))
        return fail(error, ERROR_INVALID, "%s sets %s, on which delivery depends (remove the line)", origin,
                    name);
    add(properties, name, g_strstrip(sign + 1), origin);
    return TRUE;
}

static char *path_of(const Config *config, const char *section, const char *key)
{
    const char *path = config_text(config, section, key);
    return path ? config_resolve_path(config, path) : NULL;
}

static gboolean add_file(GArray *properties, const Config *config, const char *section, GError **error)
{
    g_autofree char *path = path_of(config, section, "properties_file");
    if (!path)
        return TRUE;
    g_autofree char *text = private_file_read(path, "properties file", error);
    if (!text)
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        g_autofree char *origin = g_strdup_printf("%s:%u", path, i + 1);
        if (*line && *line != '#' && !add_line(properties, line, origin, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_login(GArray *properties, const Config *config, const char *section, GError **error)
{
    const char *user = config_text(config, section, "user");
    g_autofree char *path = path_of(config, section, "password_file");
    if (!user != !path)
        return fail(error, ERROR_INVALID, "user and password_file go together (set both, or neither)");
    if (!user)
        return TRUE;
    g_autofree char *password = password_file_read(path, error);
    add(properties, "sasl.mechanisms", "PLAIN", "user");
    add(properties, "sasl.username", user, "user");
    add(properties, "sasl.password", password, "password_file");
    return password != NULL;
}

/* Unless the site says otherwise, a password travels only over TLS. */
static void add_security(GArray *properties, const Config *config, const char *section)
{
    static const char *const files[][2] = {{"ca_file", "ssl.ca.location"},
                                           {"certificate_file", "ssl.certificate.location"},
                                           {"key_file", "ssl.key.location"}};
    const char *implied = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_of(config, section, files[i][0]);
        add(properties, files[i][1], path, files[i][0]);
        implied = path ? "ssl" : implied;
    }
    const char *mechanism = config_text(config, section, "sasl_mechanism");
    const char *protocol = config_text(config, section, "security_protocol");
    if (mechanism || config_text(config, section, "user"))
        implied = "sasl_ssl";
    g_autofree char *capitals = mechanism ? g_ascii_strup(mechanism, -1) : NULL;
    add(properties, "sasl.mechanisms", capitals, "sasl_mechanism");
    add(properties, "security.protocol", protocol ? protocol : implied, "security_protocol");
}

GArray *properties_read(const Config *config, const char *section, GError **error)
{
    static const char *const usual[][2] = {
        {"client.id", "jobtrail"},   {"enable.idempotence", "true"},    {"acks", "all"},
        {"message.timeout.ms", "0"}, {"partitioner", "murmur2_random"}, /* as Java's clients do */
    };
    g_autoptr(GArray) properties = g_array_new(FALSE, FALSE, sizeof(Property));
    g_array_set_clear_func(properties, property_clear);
    const char *brokers = config_text(config, section, "brokers");
    if (!brokers) {
        fail(error, ERROR_INVALID, "a kafka sink needs brokers (set brokers = HOST:9092,HOST:9092)");
        return NULL;
    }
    add(properties, "bootstrap.servers", brokers, "brokers");
    for (gsize i = 0; i < G_N_ELEMENTS(usual); i++)
        add(properties, usual[i][0], usual[i][1], usual[i][0]);
    if (!add_login(properties, config, section, error))
        return NULL;
    add_security(properties, config, section);
    return add_file(properties, config, section, error) ? g_steal_pointer(&properties) : NULL;
}

void properties_hide(const GArray *properties, char *text)
{
    for (guint i = 0; i < properties->len; i++) {
        const Property *property = &g_array_index(properties, Property, i);
        gsize length = strlen(property->value);
        if (length == 0 ||
            !g_regex_match_simple("password|secret|key\\.pem|\\.config$", property->name, G_REGEX_RAW, 0))
            continue;
        for (char *found = text; (found = strstr(found, property->value)); found += length)
            memset(found, '*', length);
    }
}
