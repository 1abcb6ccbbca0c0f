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

void exchange_on_end(Exchange *exchange, GDestroyNotify notify, void *data)
{
    exchange->on_end = notify;
    exchange->end_data = data;
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->handle, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->handle, MHD_GET_ARGUMENT_KIND, name);
}

static Outcome add_pair(void *pairs, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                        const char *value)
{
    g_ptr_array_add(pairs, g_strdup(name));
    g_ptr_array_add(pairs, g_strdup(value ? value : ""));
    return MHD_YES;
}

GStrv exchange_parameters(const Exchange *exchange)
{
    GPtrArray *pairs = g_ptr_array_new();
    MHD_get_connection_values(exchange->handle, MHD_GET_ARGUMENT_KIND, add_pair, pairs);
    g_ptr_array_add(pairs, NULL);
    return (GStrv)g_ptr_array_free(pairs, FALSE);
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
    exchange->response = MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!exchange->response)
        g_error("cannot make an answer of %zu bytes", size);
    MHD_add_response_header(exchange->response, "Content-Type", content_type);
    for (; headers && *headers; headers += 2)
        MHD_add_response_header(exchange->response, headers[0], headers[1]);
    exchange->status = status;
    if (exchange->suspended)
        MHD_resume_connection(exchange->handle);
}

void exchange_answer_json(Exchange *exchange, guint status, const json_t *document)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    exchange_answer(exchange, status, "application/json", text, strlen(text), NULL);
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
