#include "base/listener.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

enum {
    BACKLOG = 16384 /* the kernel cuts it to somaxconn */
};

typedef struct addrinfo AddressInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressInfo, freeaddrinfo)

static AddressInfo *resolve(const char *address, GError **error)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?|\\[(.+)\\]|([^:]+)):(\\d{1,5})\\z", address, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3 || g_ascii_strtoll(parts[2], NULL, 10) > G_MAXUINT16) {
        fail(error, ERROR_USAGE,
             "cannot listen on \"%s\" (write HOST:PORT, such as 0.0.0.0:7788 or [::]:7788)", address);
        return NULL;
    }
    /* Agents that try "localhost" get there over IPv4 too, and not every host has IPv6. */
    const char *host = g_str_equal(parts[1], "localhost") ? "127.0.0.1" : parts[1];
    AddressInfo *found = NULL;
    int code = getaddrinfo(host, parts[2], &(AddressInfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        fail(error, ERROR_FAILED, "cannot listen on %s: %s (name an address of this host)", address,
             gai_strerror(code));
    return code == 0 ? found : NULL;
}

static gboolean is_loopback(const AddressInfo *address)
{
    const void *raw = address->ai_addr;
    if (address->ai_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)raw)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
               IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)raw)->sin6_addr);
}

static int listen_on(const struct sockaddr *address, socklen_t size)
{
    const int yes = 1;
    int listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
                          bind(listener, address, size) != 0 || listen(listener, BACKLOG) != 0))
        descriptor_clear(&listener);
    return listener;
}

static char *name_of(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int listener_open_tcp(const char *address, gboolean loopback_only, char **bound, GError **error)
{
    g_autoptr(AddressInfo) found = resolve(address, error);
    if (!found)
        return -1;
    if (loopback_only && !is_loopback(found)) {
        fail(error, ERROR_FAILED,
             "%s is beyond loopback, where tokens and scripts need TLS (set certificate_file and key_file in "
             "[server], or allow_plain_http = yes on a network that you trust)",
             address);
        return -1;
    }
    int listener = listen_on(found->ai_addr, found->ai_addrlen);
    if (listener < 0) {
        fail_errno(error, "cannot listen on %s", address);
        error_advise(error, "set listen to another address, or stop what has this one");
        return -1;
    }
    *bound = name_of(listener);
    return listener;
}

static gboolean is_stale(const struct sockaddr_un *address)
{
    struct stat status;
    auto_descriptor probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
           connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
}

int listener_open_unix(const char *path, GError **error)
{
    struct sockaddr_un address = {AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        fail(error, ERROR_INVALID, "the socket's path %s is too long (keep it under %zu bytes)", path,
             sizeof address.sun_path);
        return -1;
    }
    if (is_stale(&address))
        unlink(path);
    int listener = listen_on((const struct sockaddr *)&address, sizeof address);
    if (listener >= 0 && chmod(path, 0666) == 0)
        return listener;
    descriptor_clear(&listener);
    fail_errno(error, "cannot listen on %s", path);
    error_advise(error, "set socket in [server] to a free path in a directory of the server's user");
    return -1;
}
