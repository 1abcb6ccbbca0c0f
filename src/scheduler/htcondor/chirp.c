#include "scheduler/htcondor/chirp.h"

#include <errno.h>
#include <glib-unix.h>
#include <netdb.h>
#include <poll.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "scheduler/htcondor/classad.h"
#include "scheduler/htcondor/profile.h"

#define PATIENCE_US (2 * SECOND_US)

struct Chirp {
    struct addrinfo *address;
    char *cookie;
    int socket; /* one connection keeps the summaries in order */
    guint watch;
    GString *unsent;
    guint owed; /* answers, of a line each */
    gint64 asked_us;
};

static GBytes *read_named_file(const char *variable)
{
    const char *path = g_getenv(variable);
    return path ? file_read(AT_FDCWD, path, MIB) : NULL;
}

char *chirp_job_name(void)
{
    g_autoptr(GBytes) text = read_named_file("_CONDOR_JOB_AD");
    g_autoptr(ClassAd) ad = text ? classad_parse(g_bytes_get_data(text, NULL)) : NULL;
    return classad_text(ad, "GlobalJobId");
}

/* The file is "ADDRESS PORT COOKIE". A name is not looked up, since that could take any time. */
Chirp *chirp_new(void)
{
    g_autoptr(GBytes) text = read_named_file("_CONDOR_CHIRP_CONFIG");
    g_auto(GStrv) words = g_strsplit_set(text ? g_bytes_get_data(text, NULL) : "", " \r\n", 4);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *address = NULL;
    if (g_strv_length(words) < 3 || getaddrinfo(words[0], words[1], &hints, &address) != 0) {
        log_debug("chirp: _CONDOR_CHIRP_CONFIG names no file with an address, a port and a cookie");
        return NULL;
    }
    Chirp *chirp = g_new(Chirp, 1);
    *chirp = (Chirp){address, g_strdup(words[2]), .socket = -1, .unsent = g_string_new(NULL)};
    return chirp;
}

static void stop_watching(Chirp *chirp)
{
    if (chirp->watch)
        g_source_remove(chirp->watch);
    chirp->watch = 0;
}

static void hang_up(Chirp *chirp)
{
    stop_watching(chirp);
    descriptor_clear(&chirp->socket);
    g_string_truncate(chirp->unsent, 0);
    chirp->owed = 0;
}

static void give_up(Chirp *chirp, int cause)
{
    log_debug("chirp: %s", g_strerror(cause));
    hang_up(chirp);
}

static void read_answers(Chirp *chirp)
{
    char answers[4096];
    gssize size = recv(chirp->socket, answers, sizeof answers, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        give_up(chirp, size == 0 ? ECONNRESET : errno);
    for (gssize i = 0; i < size && chirp->owed; i++) {
        if (answers[i] == '-')
            log_debug("chirp: the starter has refused a request");
        chirp->owed -= answers[i] == '\n';
    }
}

/* Does what can be done without waiting. */
static void advance(Chirp *chirp)
{
    gssize sent =
        chirp->unsent->len ? send(chirp->socket, chirp->unsent->str, chirp->unsent->len, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN) {
        give_up(chirp, errno);
        return;
    }
    g_string_erase(chirp->unsent, 0, MAX(sent, 0));
    read_answers(chirp);
}

static short awaited_events(const Chirp *chirp)
{
    return chirp->unsent->len ? POLLIN | POLLOUT : POLLIN;
}

static gboolean on_ready(G_GNUC_UNUSED int socket, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Chirp *chirp = data;
    chirp->watch = 0;
    advance(chirp);
    if (chirp->owed)
        chirp->watch = g_unix_fd_add(chirp->socket, awaited_events(chirp), on_ready, chirp);
    return G_SOURCE_REMOVE;
}

/* A request's words end at a space, unless a backslash comes before it. */
static void queue_attribute(void *context, const char *name, const char *expression)
{
    Chirp *chirp = context;
    g_string_append_printf(chirp->unsent, "set_job_attr_delayed ChirpJobtrail%s ", name);
    for (const char *at = expression; *at; at++) {
        if (*at == ' ' || *at == '\\')
            g_string_append_c(chirp->unsent, '\\');
        g_string_append_c(chirp->unsent, *at);
    }
    g_string_append_c(chirp->unsent, '\n');
    chirp->owed++;
}

static gboolean dial(Chirp *chirp)
{
    const struct addrinfo *address = chirp->address;
    chirp->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (chirp->socket < 0 ||
        (connect(chirp->socket, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        give_up(chirp, errno);
        return FALSE;
    }
    g_string_append_printf(chirp->unsent, "cookie %s\n", chirp->cookie);
    chirp->owed++;
    return TRUE;
}

static void queue_summary(Chirp *chirp, const JobSummary *summary)
{
    /* The starter may have closed the connection since its last answer. */
    if (chirp->socket >= 0)
        read_answers(chirp);
    if (!chirp->owed)
        chirp->asked_us = clock_boot_us();
    if (chirp->socket < 0 && !dial(chirp))
        return;
    profile_visit(summary, queue_attribute, chirp);
    stop_watching(chirp);
    on_ready(chirp->socket, G_IO_OUT, chirp);
}

void chirp_send(Chirp *chirp, const JobSummary *summary)
{
    if (!chirp->owed)
        queue_summary(chirp, summary);
}

void chirp_finish(Chirp *chirp, const JobSummary *summary)
{
    if (summary)
        queue_summary(chirp, summary);
    for (gint64 left_us; chirp->owed && (left_us = chirp->asked_us + PATIENCE_US - clock_boot_us()) > 0;) {
        poll(&(struct pollfd){chirp->socket, awaited_events(chirp)}, 1, (int)(left_us / MILLISECOND_US) + 1);
        advance(chirp);
    }
    hang_up(chirp);
    freeaddrinfo(chirp->address);
    g_string_free(chirp->unsent, TRUE);
    g_free(chirp->cookie);
    g_free(chirp);
}
