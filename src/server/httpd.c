#include "server/httpd.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "server/exchange.h"

enum {
    WAITING_PER_THREAD = 16,
    EXPIRY_INTERVAL_MS = 500,
};

/* Each connection has this much, for its headers and as a buffer. */
#define CONNECTION_BYTES (16 * KIB)

/* For the bodies of all requests together, unless one alone may be larger. */
#define ALL_BODIES_BYTES (128 * MIB)

struct Httpd {
    const Route *routes;
    GRegex *prefix;
    void *context;
    gint64 most_body_bytes;
    Connections *connections;
    GThreadPool *pool;
    GPtrArray *daemons;
    guint timer;
    char complaint[256]; /* the library's last, while a daemon starts */
    atomic_bool starting;
    atomic_bool stopping;
    atomic_int suspended;
    atomic_llong body_bytes;
};

static gboolean is_path_of(const Route *route, const char *path)
{
    gsize fixed = strcspn(route->path, "*");
    return strncmp(route->path, path, route->path[fixed] ? fixed : fixed + 1) == 0;
}

static void find_route(const Httpd *httpd, Exchange *exchange, const char *method)
{
    const Route *near = NULL;
    for (const Route *route = httpd->routes; route->path && !exchange->route; route++) {
        if (!is_path_of(route, exchange->path) || (near && !g_str_equal(near->path, route->path)))
            continue;
        near = route;
        if (g_str_equal(route->method, g_str_equal(method, "HEAD") ? "GET" : method))
            exchange->route = route;
    }
    if (!near || (!exchange->route && *near->path == '*'))
        exchange_refuse(exchange, REFUSAL_NOT_FOUND, NO_SUCH_ROUTE);
    else if (!exchange->route)
        exchange_refuse(exchange, REFUSAL_WRONG_METHOD, "this route does not take %.16s (use %s)", method,
                        near->method);
}

static void check_size(const Httpd *httpd, Exchange *exchange, gint64 size)
{
    if (size > 0 && !exchange->route->admit)
        exchange_refuse(exchange, REFUSAL_TOO_LARGE, "this route takes no body (leave it out)");
    else if (size > httpd->most_body_bytes)
        exchange_refuse(exchange, REFUSAL_TOO_LARGE,
                        "the body is over the limit of %" G_GINT64_FORMAT
                        " bytes (send less at once, or raise max_body_size in [server])",
                        httpd->most_body_bytes);
}

/* Returns whether a refusal is to go at once. That closes the connection, and a client that is sending may
 * then never read it, so a body of fair size is first read and dropped. */
static gboolean judge_headers(Httpd *httpd, Exchange *exchange, const char *method)
{
    const char *length = exchange_header(exchange, "Content-Length");
    gint64 size = 0;
    if (length && !text_to_integer(length, &size))
        size = G_MAXINT64;
    if (exchange->connection->excess)
        exchange_refuse(exchange, REFUSAL_TOO_MANY_CONNECTIONS,
                        "there are too many connections (close some, or raise %s in [server])",
                        exchange->connection->excess);
    else
        find_route(httpd, exchange, method);
    if (!exchange->status && exchange->route->admit)
        exchange->route->admit(httpd->context, exchange);
    if (!exchange->status)
        check_size(httpd, exchange, size);
    return exchange->status && (size > httpd->most_body_bytes || exchange_header(exchange, "Expect"));
}

static void drop_body(Httpd *httpd, Exchange *exchange)
{
    httpd->body_bytes -= (gint64)exchange->body->len;
    g_string_free(g_steal_pointer(&exchange->body), TRUE);
}

static void take_body(Httpd *httpd, Exchange *exchange, const char *data, gsize size)
{
    if (!exchange->status)
        check_size(httpd, exchange, (gint64)(exchange->body->len + size));
    if (!exchange->status && httpd->body_bytes + (gint64)size > MAX(ALL_BODIES_BYTES, httpd->most_body_bytes))
        exchange_refuse(exchange, REFUSAL_BUSY, "too many records wait for the disk (try again soon)");
    if (!exchange->status) {
        httpd->body_bytes += (gint64)size;
        g_string_append_len(exchange->body, data, (gssize)size);
    } else if (exchange->body) {
        drop_body(httpd, exchange);
    }
}

static void run_handler(void *exchange, void *data)
{
    const Httpd *httpd = data;
    ((Exchange *)exchange)->route->handle(httpd->context, exchange);
}

/* Returns FALSE if it has answered instead. The count goes up before `stopping` is read, so that httpd_free
 * cannot miss a suspension. */
static gboolean hand_over(Httpd *httpd, Exchange *exchange)
{
    gboolean pooled = exchange->route->mode == RUNS_IN_POOL;
    httpd->suspended++;
    if (httpd->stopping)
        exchange_refuse(exchange, REFUSAL_BUSY, "the server is stopping (try again soon)");
    else if (pooled && (int)g_thread_pool_unprocessed(httpd->pool) >=
                           WAITING_PER_THREAD * g_thread_pool_get_max_threads(httpd->pool))
        exchange_refuse(exchange, REFUSAL_BUSY,
                        "too many questions wait (try again soon, or raise query_threads in [server])");
    if (exchange->status) {
        httpd->suspended--;
        return FALSE;
    }
    exchange->suspended = TRUE;
    connections_advance(httpd->connections, exchange->connection, CONNECTION_WAITING);
    mhd.suspend_connection(exchange->handle);
    if (pooled)
        g_thread_pool_push(httpd->pool, exchange, NULL);
    else
        run_handler(exchange, httpd);
    return TRUE;
}

static void end_suspension(Httpd *httpd, Exchange *exchange)
{
    if (exchange->suspended)
        httpd->suspended--;
    exchange->suspended = FALSE;
}

/* Called for the headers, for each piece of the body, at its end, and once more after a suspension. */
static Outcome on_request(void *data, struct MHD_Connection *handle, const char *path, const char *method,
                          G_GNUC_UNUSED const char *version, const char *piece, size_t *size, void **state)
{
    Httpd *httpd = data;
    Exchange *exchange = *state;
    if (!exchange->path) {
        exchange->path =
            g_strdup(path + (g_str_has_prefix(path, exchange->prefix) ? strlen(exchange->prefix) : 0));
        if (!judge_headers(httpd, exchange, method))
            return MHD_YES;
    } else if (*size > 0) {
        take_body(httpd, exchange, piece, *size);
        *size = 0;
        return MHD_YES;
    } else if (!exchange->status && exchange->route->mode == RUNS_AT_ONCE) {
        run_handler(exchange, httpd);
    } else if (!exchange->status && hand_over(httpd, exchange)) {
        return MHD_YES;
    }
    end_suspension(httpd, exchange);
    connections_advance(httpd->connections, exchange->connection, CONNECTION_SENDING);
    return mhd.queue_response(handle, exchange->status, exchange->response);
}

static void end_exchange(Httpd *httpd, Connection *connection)
{
    Exchange *exchange = g_steal_pointer(&connection->exchange);
    if (!exchange)
        return;
    end_suspension(httpd, exchange);
    if (exchange->body)
        drop_body(httpd, exchange);
    g_clear_pointer(&exchange->response, mhd.destroy_response);
    if (exchange->on_end)
        exchange->on_end(exchange->end_data);
    g_free(exchange->prefix);
    g_free(exchange->target);
    g_free(exchange->path);
    g_free(exchange);
}

static Connection *connection_of(struct MHD_Connection *handle)
{
    return mhd.get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The connection owns the exchange, since not every request that begins is reported as completed. */
static void *on_first_line(void *data, const char *uri, struct MHD_Connection *handle)
{
    Httpd *httpd = data;
    Connection *connection = connection_of(handle);
    end_exchange(httpd, connection);
    connections_advance(httpd->connections, connection, CONNECTION_RECEIVING);
    g_autoptr(GMatchInfo) match = NULL;
    char *prefix = g_regex_match(httpd->prefix, uri, 0, &match) ? g_match_info_fetch(match, 0) : g_strdup("");
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){handle, connection, .target = g_strdup(uri + strlen(prefix)), .prefix = prefix,
                           .body = g_string_new(NULL)};
    return connection->exchange = exchange;
}

static void on_completed(void *data, struct MHD_Connection *handle, G_GNUC_UNUSED void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    Httpd *httpd = data;
    end_exchange(httpd, connection_of(handle));
    connections_advance(httpd->connections, connection_of(handle), CONNECTION_IDLE);
}

static void on_connection(void *data, struct MHD_Connection *handle, void **connection,
                          enum MHD_ConnectionNotificationCode event)
{
    Httpd *httpd = data;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        int socket = mhd.get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        gboolean encrypted = mhd.get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION) != NULL;
        *connection = connections_add(httpd->connections, socket, encrypted);
    } else if (*connection) {
        end_exchange(httpd, *connection);
        connections_remove(httpd->connections, g_steal_pointer(connection));
    }
}

/* Once it runs, its complaints are about clients, and may quote their headers. */
G_GNUC_PRINTF(2, 0) static void on_complaint(void *data, const char *format, va_list arguments)
{
    Httpd *httpd = data;
    if (httpd->starting && !*httpd->complaint)
        g_vsnprintf(httpd->complaint, sizeof httpd->complaint, format, arguments);
}

static gboolean on_timer(void *connections)
{
    connections_expire(connections);
    return G_SOURCE_CONTINUE;
}

Httpd *httpd_new(const Config *config, const Route *routes, const char *prefix, void *context)
{
    g_autofree char *pattern = g_strconcat("^", prefix, "(?=[/?]|\\z)", NULL);
    Httpd *httpd = g_new0(Httpd, 1);
    httpd->routes = routes;
    httpd->prefix = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    httpd->context = context;
    httpd->most_body_bytes = MIN(config_number(config, "server", "max_body_size"), GIB);
    httpd->connections = connections_new(config);
    int threads = (int)MIN(config_number(config, "server", "query_threads"), 1024);
    httpd->pool = g_thread_pool_new(run_handler, httpd, threads, FALSE, NULL);
    httpd->daemons = g_ptr_array_new();
    httpd->timer = g_timeout_add(EXPIRY_INTERVAL_MS, on_timer, httpd->connections);
    return httpd;
}

gboolean httpd_serve(Httpd *httpd, int listener, const TlsIdentity *tls, GError **error)
{
    if (!mhd_load(error))
        return FALSE;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_CONNECTION_LIMIT, connections_capacity(httpd->connections)},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, httpd},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_first_line, httpd},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, httpd},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, tls ? (void *)tls->certificate : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, tls ? (void *)tls->key : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    guint flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
                  (tls ? MHD_USE_TLS : 0);
    httpd->starting = httpd->daemons->len == 0;
    struct MHD_Daemon *daemon =
        mhd.start_daemon(flags, 0, NULL, NULL, on_request, httpd, MHD_OPTION_EXTERNAL_LOGGER, on_complaint,
                         httpd, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    httpd->starting = FALSE;
    if (!daemon)
        return fail(error, ERROR_FAILED, "cannot start to serve: %s%s", g_strchomp(httpd->complaint),
                    tls ? " (certificate_file and key_file must be a pair in PEM, with no passphrase)" : "");
    g_ptr_array_add(httpd->daemons, daemon);
    return TRUE;
}

guint httpd_connection_count(Httpd *httpd)
{
    return connections_count(httpd->connections);
}

/* libmicrohttpd aborts if it is stopped with a connection suspended. */
void httpd_free(Httpd *httpd)
{
    httpd->stopping = TRUE;
    while (httpd->suspended > 0)
        g_usleep(5 * MILLISECOND_US);
    g_source_remove(httpd->timer);
    for (guint i = 0; i < httpd->daemons->len; i++)
        mhd.stop_daemon(httpd->daemons->pdata[i]);
    g_ptr_array_unref(httpd->daemons);
    g_regex_unref(httpd->prefix);
    g_thread_pool_free(httpd->pool, FALSE, TRUE);
    connections_free(httpd->connections);
    g_free(httpd);
}
