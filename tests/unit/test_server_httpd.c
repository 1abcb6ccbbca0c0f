/* The HTTP layer with routes of its own, over a Unix socket. */
#include "unit.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/listener.h"
#include "program/settings.h"
#include "server/httpd.h"

enum {
    HELD = 1 + 16 /* by one thread and its queue */
};

typedef struct {
    char *directory;
    char *path;
    Config *config;
    Httpd *httpd;
    GAsyncQueue *begun, *leave; /* a slow handler tells the first, and waits for the second */
} Rig;

static void answer_slowly(void *context, Exchange *exchange)
{
    const Rig *rig = context;
    g_async_queue_push(rig->begun, exchange);
    g_async_queue_pop(rig->leave);
    exchange_answer(exchange, 200, "text/plain", "at last", 7, NULL);
}

static void echo(G_GNUC_UNUSED void *context, Exchange *exchange)
{
    g_auto(GStrv) parameters = exchange_parameters(exchange);
    g_autofree char *joined = g_strjoinv("|", parameters);
    g_autofree char *text = g_strdup_printf("%s %s %" G_GINT64_FORMAT ".", exchange_path(exchange), joined,
                                            exchange_peer_uid(exchange));
    exchange_answer(exchange, 200, "text/plain", text, strlen(text), NULL);
}

static int set_up(void **state)
{
    static const Route routes[] = {
        {"GET", "/slow", RUNS_IN_POOL, answer_slowly}, {"GET", "/echo/*", RUNS_LATER, echo}, {0}};
    Rig *rig = *state = g_new(Rig, 1);
    *rig = (Rig){scratch_new(), .begun = g_async_queue_new(), .leave = g_async_queue_new()};
    g_autofree char *file = scratch_write(rig->directory, "conf", "[server]\nquery_threads = 1\n", -1);
    rig->config = settings_load(file, NULL);
    rig->path = g_build_filename(rig->directory, "socket", NULL);
    rig->httpd = httpd_new(rig->config, routes, "", rig);
    close(listener_open_unix(rig->path, NULL)); /* as a killed server leaves it */
    return !httpd_serve(rig->httpd, listener_open_unix(rig->path, NULL), NULL, NULL);
}

static int tear_down(void **state)
{
    g_autofree Rig *rig = *state;
    httpd_free(rig->httpd);
    config_free(rig->config);
    g_async_queue_unref(rig->begun);
    g_async_queue_unref(rig->leave);
    g_free(rig->path);
    scratch_clear(&rig->directory);
    return 0;
}

static int ask(const Rig *rig, const char *target)
{
    struct sockaddr_un address = {AF_UNIX};
    g_strlcpy(address.sun_path, rig->path, sizeof address.sun_path);
    g_autofree char *request = g_strdup_printf("GET %s HTTP/1.0\r\n\r\n", target);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    assert_true(file_write_all(client, request, strlen(request)));
    return client;
}

static void assert_answer(int client, const char *part)
{
    g_autoptr(GBytes) answer = file_read_from(client, 4096);
    close(client);
    assert_contains(g_bytes_get_data(answer, NULL), part);
}

TEST(a_handler_gets_the_path_the_parameters_and_the_peers_uid)
{
    const Rig *rig = *state;
    g_autofree char *expected = g_strdup_printf("/echo/a b x|1&2|y| %u.", getuid());
    assert_answer(ask(rig, "/echo/a%20b?x=1%262&y"), expected);
    assert_answer(ask(rig, "/slower"), "not-found");
    assert_int_equal(listener_open_unix(rig->path, NULL), -1);
}

TEST(slow_handlers_are_bounded_and_hold_up_no_other_route)
{
    const Rig *rig = *state;
    struct pollfd clients[HELD + 1] = {{ask(rig, "/slow"), POLLIN}};
    g_async_queue_pop(rig->begun);
    for (int i = 1; i <= HELD; i++)
        clients[i] = (struct pollfd){ask(rig, "/slow"), POLLIN};
    assert_int_equal(poll(clients, HELD + 1, 60000), 1);
    assert_answer(ask(rig, "/echo/"), "200 OK");
    for (int i = 0; i < HELD; i++)
        g_async_queue_push(rig->leave, clients);
    for (int i = 0; i <= HELD; i++)
        assert_answer(clients[i].fd, clients[i].revents ? "\"busy\"" : "at last");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handler_gets_the_path_the_parameters_and_the_peers_uid),
        cmocka_unit_test(slow_handlers_are_bounded_and_hold_up_no_other_route),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
