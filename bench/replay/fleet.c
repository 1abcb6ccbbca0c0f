#include "fleet.h"

#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

typedef struct {
    int socket;
    GString *request; /* NULL once it is accepted */
    GString *answer;
    gint64 again_us;
} Connection;

struct Fleet {
    int port;
    int poller;
    Connection *connections;
    guint count;
    GQueue refused; /* Connection */
    gint64 refusals;
};

Fleet *fleet_new(int port, guint connections)
{
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){port, epoll_create1(EPOLL_CLOEXEC), g_new(Connection, connections), connections};
    for (guint i = 0; i < connections; i++)
        fleet->connections[i] = (Connection){-1, .answer = g_string_new(NULL)};
    return fleet;
}

void fleet_free(Fleet *fleet)
{
    for (guint i = 0; i < fleet->count; i++) {
        descriptor_clear(&fleet->connections[i].socket);
        g_string_free(fleet->connections[i].answer, TRUE);
    }
    close(fleet->poller);
    g_free(fleet->connections);
    g_free(fleet);
}

static void connect_to_server(Fleet *fleet, Connection *connection)
{
    struct sockaddr_in address = {AF_INET, htons(fleet->port), {htonl(INADDR_LOOPBACK)}};
    struct epoll_event event = {EPOLLIN, {.ptr = connection}};
    connection->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection->socket < 0 ||
        connect(connection->socket, (struct sockaddr *)&address, sizeof address) < 0 ||
        epoll_ctl(fleet->poller, EPOLL_CTL_ADD, connection->socket, &event) < 0)
        err(1, "cannot connect to port %d", fleet->port);
}

/* A failure to write shows as the connection's end. */
static void send_request(Fleet *fleet, Connection *connection)
{
    if (connection->socket < 0)
        connect_to_server(fleet, connection);
    send(connection->socket, connection->request->str, connection->request->len, MSG_NOSIGNAL);
}

static void note_refusal(Fleet *fleet, Connection *connection)
{
    fleet->refusals++;
    connection->again_us = g_get_monotonic_time() + SECOND_US;
    g_queue_push_tail(&fleet->refused, connection);
    descriptor_clear(&connection->socket);
}

static gboolean is_whole(const GString *answer)
{
    const char *end = strstr(answer->str, "\r\n\r\n"), *length = strcasestr(answer->str, "\ncontent-length:");
    return end &&
           answer->str + answer->len - (end + 4) >= (length ? strtol(strchr(length, ':') + 1, NULL, 10) : 0);
}

static void read_answer(Fleet *fleet, Connection *connection)
{
    char data[4096];
    gssize size = read(connection->socket, data, sizeof data);
    if (size > 0 && !is_whole(g_string_append_len(connection->answer, data, size)))
        return;
    long status = size > 0 ? strtol(connection->answer->str + strlen("HTTP/1.1"), NULL, 10) : 0;
    if (!connection->request)
        descriptor_clear(&connection->socket);
    else if (status / 100 == 2)
        g_string_free(g_steal_pointer(&connection->request), TRUE);
    else if (status == 0 || status == 429 || status == 503)
        note_refusal(fleet, connection);
    else
        errx(1, "the server answered %s", connection->answer->str);
    g_string_truncate(connection->answer, 0);
}

static void attend(Fleet *fleet, int timeout_ms)
{
    struct epoll_event events[256];
    int count = epoll_wait(fleet->poller, events, G_N_ELEMENTS(events), timeout_ms);
    for (int i = 0; i < count; i++)
        read_answer(fleet, events[i].data.ptr);
    for (Connection *first;
         (first = g_queue_peek_head(&fleet->refused)) && first->again_us <= g_get_monotonic_time();)
        send_request(fleet, g_queue_pop_head(&fleet->refused));
}

static void await_acceptance(Fleet *fleet, const Connection *connection)
{
    while (connection->request)
        attend(fleet, 100);
}

void fleet_post(Fleet *fleet, guint number, const char *path, const char *headers, GBytes *body)
{
    Connection *connection = &fleet->connections[number];
    await_acceptance(fleet, connection);
    gsize size;
    const char *data = g_bytes_get_data(body, &size);
    connection->request = g_string_sized_new(size + 256);
    g_string_printf(connection->request,
                    "POST %s HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %zu\r\n\r\n", path, headers,
                    size);
    g_string_append_len(connection->request, data, (gssize)size);
    send_request(fleet, connection);
}

void fleet_wait_until(Fleet *fleet, gint64 until_us)
{
    gint64 left_us;
    while ((left_us = until_us - g_get_monotonic_time()) > 0)
        attend(fleet, (int)MIN(left_us / MILLISECOND_US + 1, 100));
}

gint64 fleet_finish(Fleet *fleet)
{
    for (guint i = 0; i < fleet->count; i++)
        await_acceptance(fleet, &fleet->connections[i]);
    return fleet->refusals;
}
