#include "program/supervisor.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

#define VARIABLE "NOTIFY_SOCKET"

enum {
    PATIENCE_SECONDS = 5,
    MAX_STATUS_BYTES = 2000, /* systemd drops a message of more than 4096 */
};

static char *socket_name; /* a path, or after @ an abstract name */

void supervisor_find(void)
{
    const char *name = g_getenv(VARIABLE);
    socket_name = name && *name ? g_strdup(name) : NULL;
    g_unsetenv(VARIABLE);
}

static gboolean send_message(const char *message)
{
    struct sockaddr_un address = {AF_UNIX};
    gsize length = g_strlcpy(address.sun_path, socket_name, sizeof address.sun_path);
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return FALSE;
    }
    if (*socket_name == '@')
        *address.sun_path = '\0';
    struct timeval patience = {PATIENCE_SECONDS};
    auto_descriptor link = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return link >= 0 && setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           sendto(link, message, strlen(message), MSG_NOSIGNAL, (const struct sockaddr *)&address,
                  offsetof(struct sockaddr_un, sun_path) + length) >= 0;
}

/* On one line, and in whole characters, since systemd ignores a status that is not UTF-8. */
static char *fit_status(const char *status)
{
    char *printable = text_printable(status);
    if (strlen(printable) > MAX_STATUS_BYTES)
        *g_utf8_find_prev_char(printable, printable + MAX_STATUS_BYTES) = '\0';
    return printable;
}

void supervisor_tell(SupervisorState state, const char *status)
{
    static const char *const words[] = {[SUPERVISOR_READY] = "READY",
                                        [SUPERVISOR_RELOADING] = "RELOADING",
                                        [SUPERVISOR_STOPPING] = "STOPPING"};
    if (!socket_name)
        return;
    g_autofree char *line = fit_status(status);
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "%s=1\nSTATUS=%s\n", words[state], line);
    /* By this, Type=notify-reload knows that the reload is the one that it asked for. */
    if (state == SUPERVISOR_RELOADING)
        g_string_append_printf(message, "MONOTONIC_USEC=%" G_GINT64_FORMAT "\n", g_get_monotonic_time());
    if (!send_message(message->str))
        log_line("cannot tell the service manager %s=1 at %s: %s (check " VARIABLE ")", words[state],
                 socket_name, g_strerror(errno));
}
