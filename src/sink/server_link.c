#include "sink/server_link.h"

#include <string.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/error.h"
#include "base/http.h"
#include "base/log.h"
#include "record/json.h"
#include "record/wire.h"
#include "sink/token_file.h"

#define LONGEST_PAUSE_US (5 * MINUTE_US)

typedef struct {
    char *url; /* without a last slash */
    HttpClient *client;
    gint64 paused_until_us; /* on the monotonic clock */
    char *pause_reason;
} Address;

struct ServerLink {
    GArray *addresses;
    guint current;
    char *token_path;
    char *authorization;
};

static void address_clear(void *pointer)
{
    Address *address = pointer;
    http_client_free(address->client);
    g_free(address->url);
    g_free(address->pause_reason);
}

void server_link_free(ServerLink *link)
{
    g_array_unref(link->addresses);
    g_free(link->token_path);
    g_free(link->authorization);
    g_free(link);
}

/* Returns whether it differs from the last. */
static gboolean read_token(ServerLink *link, GError **error)
{
    g_autoptr(GArray) tokens = token_file_read(link->token_path, error);
    if (!tokens)
        return FALSE;
    g_autofree char *last = link->authorization;
    link->authorization = g_strconcat("Bearer ", g_array_index(tokens, Token, 0).secret, NULL);
    return g_strcmp0(last, link->authorization) != 0;
}

static gboolean find_token(ServerLink *link, const SinkSettings *settings, GError **error)
{
    const char *configured = config_text(settings->config, settings->section, "token_file");
    if (!settings->token_file && !configured)
        return fail(error, ERROR_USAGE,
                    "a server needs a token (add --token-file FILE, or token_file in [%s])",
                    settings->section);
    link->token_path = settings->token_file ? g_strdup(settings->token_file)
                                            : config_resolve_path(settings->config, configured);
    return read_token(link, error);
}

static gboolean add_addresses(ServerLink *link, const SinkSettings *settings, GError **error)
{
    const char *list =
        settings->url ? settings->url : config_text(settings->config, settings->section, "url");
    g_auto(GStrv) urls = g_regex_split_simple("/*([\\s,]+|$)", list ? list : "", G_REGEX_RAW, 0);
    /* A socket beside a network's URL is for the users of the server's host. Elsewhere anyone may have made
     * it. */
    gboolean networked =
        list && g_regex_match_simple("(^|[\\s,])https?:", list, G_REGEX_RAW | G_REGEX_CASELESS, 0);
    for (char **url = urls; *url; url++) {
        if (!g_regex_match_simple("[^\\s,]", *url, G_REGEX_RAW, 0) || (networked && http_is_socket(*url)))
            continue;
        HttpClient *client = (http_is_socket(*url) ? http_client_new_anonymous : http_client_new_for)(
            *url, settings->config, settings->section, error);
        if (!client)
            return FALSE;
        if (http_is_exposed(client))
            log_line("%s has no TLS, so the token and users' scripts can be read on the network", *url);
        g_array_append_vals(link->addresses, &(Address){g_strdup(*url), client}, 1);
    }
    return link->addresses->len > 0 ||
           fail(error, ERROR_INVALID, "no server is named (give a url such as https://HOST:7788)");
}

ServerLink *server_link_new(const SinkSettings *settings, GError **error)
{
    ServerLink *link = g_new0(ServerLink, 1);
    link->addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    g_array_set_clear_func(link->addresses, address_clear);
    if (add_addresses(link, settings, error) && find_token(link, settings, error))
        return link;
    server_link_free(link);
    return NULL;
}

/* Only jobtrail's own word condemns a batch, since a wrong url or proxy could answer 400 to all of them. */
static gboolean refuse(const Address *address, long status, const json_t *answer, GError **error)
{
    const json_t *refusal = json_object_get(answer, "error");
    const char *message = json_get_text(refusal, "message");
    const char *code = json_get_text(refusal, "code");
    gboolean hopeless = status == 413 || (status == 422 && code);
    return fail(error, hopeless ? ERROR_INVALID : ERROR_FAILED, "%s answered %ld: %.500s", address->url,
                status,
                message ? message : "that is no answer of a jobtrail server (check the url, and any proxy)");
}

/* Up to twice as long as it was asked, so that those refused together do not come back together. */
static void pause_if_asked(Address *address, const GError *reason)
{
    gint64 pause_us = MIN(http_retry_after_us(address->client), LONGEST_PAUSE_US);
    address->paused_until_us =
        g_get_monotonic_time() + (gint64)((double)pause_us * g_random_double_range(1, 2));
    g_free(address->pause_reason);
    address->pause_reason = g_strdup(reason->message);
}

static char *make_url(const Address *address, const SenderIdentity *sender)
{
    GString *url = g_string_append(g_string_new(address->url), RECORDS_ROUTE "?node=");
    g_string_append_uri_escaped(url, sender->node, NULL, FALSE);
    if (sender->cluster)
        g_string_append_uri_escaped(g_string_append(url, "&cluster="), sender->cluster, NULL, FALSE);
    if (sender->only_node)
        g_string_append(url, "&only-node=true");
    else if (sender->speaks_for_scheduler)
        g_string_append_printf(url, "&scheduler-time-us=%" G_GINT64_FORMAT, g_get_real_time());
    return g_string_free(url, FALSE);
}

static gboolean post_to(ServerLink *link, Address *address, const SenderIdentity *sender, const GString *body,
                        ServerReceipt *receipt, GError **error)
{
    if (g_get_monotonic_time() < address->paused_until_us)
        return fail(error, ERROR_FAILED, "%s", address->pause_reason);
    g_autofree char *url = make_url(address, sender);
    HttpRequest request = {url, "application/x-ndjson", body, "zstd", link->authorization};
    long status = 0;
    g_autoptr(GString) text = http_exchange(address->client, &request, &status, error);
    if (!text)
        return FALSE;
    if ((status == 401 || status == 403) && read_token(link, NULL))
        return post_to(link, address, sender, body, receipt, error);
    g_autoptr(json_t) answer = json_loadb(text->str, text->len, 0, NULL);
    if (status != 200 || json_get_number(answer, "accepted") == UNKNOWN) {
        refuse(address, status, answer, error);
        pause_if_asked(address, *error);
        return FALSE;
    }
    *receipt = (ServerReceipt){json_get_number(answer, "time_us"), json_get_number(answer, "heartbeat_us")};
    return TRUE;
}

static GString *make_body(const RecordBatch *records)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < records->len; i++)
        wire_encode(records->pdata[i], lines);
    g_autoptr(GBytes) frame = compress_bytes(lines->str, lines->len);
    return g_string_new_len(g_bytes_get_data(frame, NULL), (gssize)g_bytes_get_size(frame));
}

gboolean server_link_post(ServerLink *link, const SenderIdentity *sender, const RecordBatch *records,
                          ServerReceipt *receipt, GError **error)
{
    g_autoptr(GString) body = make_body(records);
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint tried = 0; tried < link->addresses->len; tried++) {
        g_autoptr(GError) failure = NULL;
        if (post_to(link, &g_array_index(link->addresses, Address, link->current), sender, body, receipt,
                    &failure))
            return TRUE;
        if (failure->code == ERROR_INVALID)
            return fail(error, ERROR_INVALID, "%s", failure->message);
        g_string_append_printf(reasons, "%s%s", tried > 0 ? "; " : "", failure->message);
        link->current = (link->current + 1) % link->addresses->len;
    }
    return fail(error, ERROR_FAILED, "%s", reasons->str);
}
