#include "server/connections.h"

#include <netdb.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "record/record.h"
#include "server/refusal.h"

enum {
    OTHER_FILES = 256,
    MOST_EXCESS = 256,            /* connections that wait to be told that they are too many */
    MOST_EXCESS_PER_ADDRESS = 16, /* beyond those, one is told without waiting for its request */
};

#define EXCESS_PATIENCE_US (2 * SECOND_US)

struct Connections {
    guint most;
    guint most_per_address;
    gint64 request_us;
    gint64 idle_us;

    GMutex lock;
    GQueue all;
    GHashTable *by_peer; /* to a count */
};

static guint fit_open_files(gint64 wanted)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = MIN(files.rlim_max, G_MAXINT);
    setrlimit(RLIMIT_NOFILE, &files);
    gint64 possible = MAX((gint64)files.rlim_cur - OTHER_FILES - MOST_EXCESS, 1);
    if (possible < wanted)
        log_line("the limit on open files allows only %" G_GINT64_FORMAT
                 " connections (for more, raise LimitNOFILE or ulimit -Hn)",
                 possible);
    return (guint)MIN(possible, wanted);
}

Connections *connections_new(const Config *config)
{
    Connections *connections = g_new(Connections, 1);
    *connections = (Connections){
        .most = fit_open_files(config_number(config, "server", "max_connections")),
        .most_per_address =
            (guint)MIN(config_number(config, "server", "max_connections_per_address"), G_MAXINT),
        .request_us = MIN(config_number(config, "server", "request_timeout"), DAY_US),
        .idle_us = MIN(config_number(config, "server", "idle_timeout"), DAY_US),
        .by_peer = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_mutex_init(&connections->lock);
    return connections;
}

void connections_free(Connections *connections)
{
    g_hash_table_unref(connections->by_peer);
    g_mutex_clear(&connections->lock);
    g_free(connections);
}

guint connections_capacity(const Connections *connections)
{
    return connections->most + MOST_EXCESS;
}

guint connections_count(Connections *connections)
{
    g_mutex_lock(&connections->lock);
    guint count = connections->all.length;
    g_mutex_unlock(&connections->lock);
    return count;
}

static void identify(Connection *connection)
{
    struct sockaddr_storage address = {0};
    struct ucred peer;
    socklen_t size = sizeof address, peer_size = sizeof peer;
    char host[NI_MAXHOST] = "an unknown address";
    getpeername(connection->socket, (struct sockaddr *)&address, &size);
    if (address.ss_family != AF_UNIX) {
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    } else if (getsockopt(connection->socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0) {
        connection->uid = peer.uid;
        g_snprintf(host, sizeof host, "uid %u", peer.uid);
    }
    connection->peer = g_strdup(host);
}

static guint count_peer(Connections *connections, const char *peer, int change)
{
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(connections->by_peer, peer)) + change;
    if (count > 0)
        g_hash_table_insert(connections->by_peer, g_strdup(peer), GUINT_TO_POINTER(count));
    else
        g_hash_table_remove(connections->by_peer, peer);
    return count;
}

/* libmicrohttpd can answer only a request that has come, and only it can write to one with TLS. */
static void cut_off(Connection *connection, Refusal refusal, const char *message)
{
    g_autofree char *body = refusal_make(refusal, message);
    g_autofree char *answer = g_strdup_printf("HTTP/1.1 %u Refused\r\nConnection: close\r\nContent-Type: "
                                              "application/json\r\nContent-Length: %zu\r\n\r\n%s",
                                              refusal_forms[refusal].status, strlen(body), body);
    if (!connection->encrypted)
        send(connection->socket, answer, strlen(answer), MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(connection->socket, SHUT_RDWR);
    connection->deadline_us = G_MAXINT64;
}

Connection *connections_add(Connections *connections, int socket, gboolean encrypted)
{
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){.uid = UNKNOWN,
                               .socket = socket,
                               .encrypted = encrypted,
                               .phase = CONNECTION_RECEIVING,
                               .link = {connection}};
    identify(connection);
    g_mutex_lock(&connections->lock);
    g_queue_push_tail_link(&connections->all, &connection->link);
    guint of_peer = count_peer(connections, connection->peer, 1);
    if (of_peer > connections->most_per_address)
        connection->excess = "max_connections_per_address";
    else if (connections->all.length > connections->most)
        connection->excess = "max_connections";
    connection->deadline_us =
        g_get_monotonic_time() + (connection->excess ? EXCESS_PATIENCE_US : connections->request_us);
    if (of_peer > connections->most_per_address + MOST_EXCESS_PER_ADDRESS)
        cut_off(connection, REFUSAL_TOO_MANY_CONNECTIONS,
                "far too many connections from this address (close some)");
    g_mutex_unlock(&connections->lock);
    return connection;
}

void connections_remove(Connections *connections, Connection *connection)
{
    g_mutex_lock(&connections->lock);
    g_queue_unlink(&connections->all, &connection->link);
    count_peer(connections, connection->peer, -1);
    g_mutex_unlock(&connections->lock);
    g_free(connection->peer);
    g_free(connection);
}

void connections_advance(Connections *connections, Connection *connection, ConnectionPhase phase)
{
    gint64 allowed_us = phase == CONNECTION_RECEIVING ? connections->request_us : connections->idle_us;
    g_mutex_lock(&connections->lock);
    if (phase != connection->phase && !connection->excess)
        connection->deadline_us =
            phase == CONNECTION_WAITING ? G_MAXINT64 : g_get_monotonic_time() + allowed_us;
    connection->phase = phase;
    g_mutex_unlock(&connections->lock);
}

void connections_expire(Connections *connections)
{
    gint64 now_us = g_get_monotonic_time();
    g_mutex_lock(&connections->lock);
    for (const GList *link = connections->all.head; link; link = link->next) {
        Connection *connection = link->data;
        if (connection->deadline_us > now_us)
            continue;
        if (connection->phase == CONNECTION_RECEIVING)
            cut_off(
                connection, REFUSAL_TOO_SLOW,
                "the request did not arrive in time (send it sooner, or raise request_timeout in [server])");
        else
            shutdown(connection->socket, SHUT_RDWR);
    }
    g_mutex_unlock(&connections->lock);
}
