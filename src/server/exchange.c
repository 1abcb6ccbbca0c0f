#include "server/exchange.h"

#include <string.h>

#include "server/refusal.h"

const char *exchange_path(const Exchange *exchange)
{
    return exchange->path;
}

const char *exchange_target(const Exchange *exchange)
{
    return exchange->target;
}

const char *exchange_prefix(const Exchange *exchange)
{
    return exchange->prefix;
}

void exchange_on_end(Exchange *exchange, GDestroyNotify notify, void *data)
{
    exchange->on_end = notify;
    exchange->end_data = data;
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->handle, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const Exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->handle, MHD_GET_ARGUMENT_KIND, name);
}

const char *exchange_cookie(const Exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->handle, MHD_COOKIE_KIND, name);
}

static Outcome add_pair(void *pairs, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                        const char *value)
{
    g_ptr_array_add(pairs, g_strdup(name));
    g_ptr_array_add(pairs, g_strdup(value ? value : ""));
    return MHD_YES;
}

static GStrv list_pairs(const Exchange *exchange, enum MHD_ValueKind kind)
{
    GPtrArray *pairs = g_ptr_array_new();
    mhd.get_connection_values(exchange->handle, kind, add_pair, pairs);
    g_ptr_array_add(pairs, NULL);
    return (GStrv)g_ptr_array_free(pairs, FALSE);
}

GStrv exchange_parameters(const Exchange *exchange)
{
    return list_pairs(exchange, MHD_GET_ARGUMENT_KIND);
}

guint exchange_count_header(const Exchange *exchange, const char *name)
{
    g_auto(GStrv) pairs = list_pairs(exchange, MHD_HEADER_KIND);
    guint count = 0;
    for (char **pair = pairs; *pair; pair += 2)
        count += g_ascii_strcasecmp(*pair, name) == 0;
    return count;
}

gboolean exchange_accepts(const Exchange *exchange, const char *encoding)
{
    const char *accepted = exchange_header(exchange, "Accept-Encoding");
    g_autofree char *pattern = g_strdup_printf("(^|,) *%s *(,|$|; *q=(1|0\\.0*[1-9]))", encoding);
    return accepted && g_regex_match_simple(pattern, accepted, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

const GString *exchange_body(const Exchange *exchange)
{
    return exchange->body;
}

const char *exchange_peer(const Exchange *exchange)
{
    return exchange->connection->peer;
}

gint64 exchange_peer_uid(const Exchange *exchange)
{
    return exchange->connection->uid;
}

void exchange_answer(Exchange *exchange, guint status, const char *content_type, const void *body, gsize size,
                     const char *const *headers)
{
    exchange->response = mhd.create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!exchange->response)
        g_error("cannot make an answer of %zu bytes", size);
    mhd.add_response_header(exchange->response, "Content-Type", content_type);
    mhd.add_response_header(exchange->response, "X-Content-Type-Options", "nosniff");
    mhd.add_response_header(exchange->response, "Cross-Origin-Resource-Policy", "same-origin");
    for (; headers && *headers; headers += 2)
        mhd.add_response_header(exchange->response, headers[0], headers[1]);
    exchange->status = status;
    if (exchange->suspended)
        mhd.resume_connection(exchange->handle);
}

void exchange_answer_json(Exchange *exchange, guint status, const json_t *document)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    exchange_answer(exchange, status, "application/json", text, strlen(text),
                    (const char *[]){"Cache-Control", "no-store", NULL});
}

void exchange_refuse(Exchange *exchange, Refusal refusal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *body = refusal_make(refusal, message);
    const RefusalForm *form = &refusal_forms[refusal];
    exchange_answer(exchange, form->status, "application/json", body, strlen(body), form->headers);
}
