#include "sink/influxdb/endpoint.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/http.h"

#define LONGEST_PAUSE_US (5 * MINUTE_US)
#define SHORTEST_RETENTION_US HOUR_US

struct Endpoint {
    HttpClient *client;
    gint64 paused_until_us; /* on the monotonic clock */
    gint64 expired_us;
};

/* The first that fits holds. Only a known complaint about points condemns them, since a wrong url or a proxy
 * can answer 400 to everything. */
static const struct {
    const char *status, *answer; /* patterns */
    WriteOutcome outcome;
    const char *advice;
} meanings[] = {
    {"2..", "^\\s*<", WRITE_LATER, "that is a web page; check the url"},
    {"2..", "", WRITE_DONE},
    {"413", "", WRITE_TOO_LARGE, "raise the server's limit on a request's size"},
    {"40[13]", "", WRITE_LATER, "check user and password_file, or token_file, and their right to write"},
    {"...", "max.(series|values).per", WRITE_LATER, "raise that limit in InfluxDB's configuration"},
    {"400|422", "(beyond|outside)[ a-z]* retention", WRITE_EXPIRED, "they are too old for it to keep"},
    {"400|422", "partial write|pars(e|ing)|conflict", WRITE_REFUSED, "see what else writes that measurement"},
    {"...", "(database|retention policy|bucket|organization).* not found", WRITE_LATER,
     "create it, or correct its name"},
    {"429|5..", "", WRITE_LATER, "see that server's log"},
    {"...", "", WRITE_LATER, "check the url, and set database for the v1 API or bucket for v2"},
};

static void add_parameter(GString *url, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(url, value, NULL, FALSE);
}

static char *make_url(const Config *config, const char *section, GError **error)
{
    const char *base = config_text(config, section, "url");
    const char *database = config_text(config, section, "database");
    const char *policy = config_text(config, section, "retention_policy");
    const char *bucket = config_text(config, section, "bucket"), *org = config_text(config, section, "org");
    if (!base || (database && bucket) || (policy && !database) || (org && !bucket)) {
        fail(error, ERROR_INVALID,
             "an influxdb sink needs one destination (set url, with database and perhaps retention_policy "
             "for the v1 API, with bucket and org for v2, or alone for a listener)");
        return NULL;
    }
    if (!database && !bucket)
        return g_strdup(base);
    const char *query = strchrnul(base, '?');
    GString *url = g_string_new_len(base, query - base);
    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    g_string_append(g_string_append(url, bucket ? "/api/v2/write" : "/write"), query);
    add_parameter(url, "db", database);
    add_parameter(url, "rp", policy);
    add_parameter(url, "org", org);
    add_parameter(url, "bucket", bucket);
    return g_string_free(url, FALSE);
}

Endpoint *endpoint_new(const SinkSettings *settings, GError **error)
{
    const Config *config = settings->config;
    g_autofree char *url = make_url(config, settings->section, error);
    g_autoptr(HttpClient) client = url ? http_client_new_for(url, config, settings->section, error) : NULL;
    if (!client || !http_client_log_in(client, config, settings->section, "Token", error))
        return NULL;
    Endpoint *endpoint = g_new(Endpoint, 1);
    *endpoint = (Endpoint){g_steal_pointer(&client), .expired_us = -1};
    return endpoint;
}

void endpoint_free(Endpoint *endpoint)
{
    http_client_free(endpoint->client);
    g_free(endpoint);
}

static WriteOutcome interpret(Endpoint *endpoint, long status, const char *answer, GError **error)
{
    g_autofree char *code = g_strdup_printf("%03ld", status);
    gsize i = 0;
    while (i + 1 < G_N_ELEMENTS(meanings) &&
           !(g_regex_match_simple(meanings[i].status, code, G_REGEX_RAW, 0) &&
             g_regex_match_simple(meanings[i].answer, answer, G_REGEX_RAW | G_REGEX_CASELESS, 0)))
        i++;
    if (!meanings[i].advice)
        return WRITE_DONE;
    g_autofree char *quote = http_quote(endpoint->client, answer);
    fail(error, meanings[i].outcome == WRITE_LATER ? ERROR_FAILED : ERROR_INVALID, "%s answered %s%s%s (%s)",
         http_origin(endpoint->client), code, *quote ? ": " : "", quote, meanings[i].advice);
    return meanings[i].outcome;
}

static WriteOutcome post(Endpoint *endpoint, const GString *lines, GError **error)
{
    if (g_get_monotonic_time() < endpoint->paused_until_us) {
        fail(error, ERROR_FAILED, "%s has asked for a pause", http_origin(endpoint->client));
        return WRITE_LATER;
    }
    long status = 0;
    HttpRequest request = {.content_type = "text/plain; charset=utf-8", .body = lines};
    g_autoptr(GString) answer = http_exchange(endpoint->client, &request, &status, error);
    WriteOutcome outcome = answer ? interpret(endpoint, status, answer->str, error) : WRITE_LATER;
    if (outcome == WRITE_LATER)
        endpoint->paused_until_us =
            g_get_monotonic_time() + MIN(http_retry_after_us(endpoint->client), LONGEST_PAUSE_US);
    return outcome;
}

/* If the latest line is too old by itself, so is all before it. Asking that once saves a request for each
 * record of a backlog. A policy that limits the future gives the same answer, so recent lines prove nothing.
 */
static void probe_expiry(Endpoint *endpoint, const GString *lines)
{
    g_autoptr(GString) latest = g_string_new(NULL);
    gint64 latest_us = endpoint->expired_us, recent_us = g_get_real_time() - SHORTEST_RETENTION_US;
    for (const char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        gint64 time_us = g_ascii_strtoll(memrchr(line, ' ', end - line), NULL, 10) / 1000;
        if (time_us <= latest_us || time_us > recent_us)
            continue;
        latest_us = time_us;
        g_string_append_len(g_string_truncate(latest, 0), line, end + 1 - line);
    }
    if (latest->len > 0 && post(endpoint, latest, NULL) == WRITE_EXPIRED)
        endpoint->expired_us = latest_us;
}

WriteOutcome endpoint_write(Endpoint *endpoint, const GString *lines, GError **error)
{
    WriteOutcome outcome = post(endpoint, lines, error);
    if (outcome == WRITE_EXPIRED)
        probe_expiry(endpoint, lines);
    return outcome;
}

gint64 endpoint_expired_us(const Endpoint *endpoint)
{
    return endpoint->expired_us;
}
