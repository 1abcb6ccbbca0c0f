#include "program/vitals.h"

#include <errno.h>
#include <glib-unix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "record/json.h"

#define SOCKET_NAME "doctor.socket"

struct Vitals {
    json_t *constants;
    const Reload *reload;
    Journal *journal;
    VitalsDescriber *describe;
    void *context;
    int directory;
    int listener;
    guint watch;
};

/* By the descriptor, since a data directory's path may be too long for an address. */
static struct sockaddr_un address_in(int directory)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, directory);
    return address;
}

static void put_path(json_t *vitals, const char *name, const char *path)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *whole = path && !g_path_is_absolute(path) ? g_build_filename(here, path, NULL) : NULL;
    json_put_text(vitals, name, whole ? whole : path);
}

static json_t *describe_start(const PipelineSettings *settings, const char *config_path)
{
    json_t *vitals = json_object();
    json_put_text(vitals, "program", settings->role == PIPELINE_SERVER ? "server" : "agent");
    json_put_text(vitals, "version", JOBTRAIL_VERSION);
    json_put_number(vitals, "started_us", g_get_real_time());
    json_put_text(vitals, "node", settings->node);
    json_put_text(vitals, "server_url", settings->server_url);
    put_path(vitals, "token_file", settings->token_file);
    put_path(vitals, "config", config_path);
    return vitals;
}

static void put_sinks(json_t *sinks, Journal *journal)
{
    g_autoptr(GArray) lags = journal_lags(journal);
    for (guint i = 0; i < lags->len; i++) {
        const SinkLag *lag = &g_array_index(lags, SinkLag, i);
        g_autofree char *obstacle = journal_dup_obstacle(journal, i);
        json_t *sink = json_put_object(sinks, lag->name);
        json_put_number(sink, "lag_bytes", lag->bytes);
        json_put_number(sink, "lag_us", lag->age_us);
        json_put_text(sink, "obstacle", obstacle);
    }
}

void vitals_put_recording(json_t *vitals, const Scheduler *schedulers, Recorder *recorder)
{
    json_t *clusters = json_put_object(vitals, "clusters");
    for (const Scheduler *scheduler = schedulers; scheduler->type; scheduler++)
        json_put_text(clusters, scheduler->type->name, scheduler->type->cluster(scheduler->self));
    const Capture *capture = recorder ? &recorder_roster(recorder)->host.capture : NULL;
    json_put_text(vitals, "capture", capture ? capture->type->name : NULL);
    json_put_text(vitals, "passed_over", capture ? capture->passed_over : NULL);
    json_put_text(vitals, "lack", capture ? capture->lack : NULL);
}

/* The answer fits a new socket's buffer, so this waits for no one. */
static gboolean answer(int listener, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Vitals *vitals = data;
    auto_descriptor asker = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (asker < 0) {
        gboolean passes = errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
        if (!passes) { /* the asker would keep the loop spinning */
            log_line("jobtrail doctor gets no more answers: %s", g_strerror(errno));
            vitals->watch = 0;
        }
        return passes;
    }
    g_autoptr(json_t) document = json_copy(vitals->constants);
    json_put_number(document, "configured_us", vitals->reload->read_us);
    json_put_text(document, "reload_refusal", vitals->reload->refusal);
    json_put_text(document, "postponed_keys", vitals->reload->postponed);
    put_sinks(json_put_object(document, "sinks"), vitals->journal);
    vitals->describe(vitals->context, document);
    char *text = json_dumps(document, JSON_COMPACT);
    send(asker, text, strlen(text), MSG_NOSIGNAL);
    free(text);
    shutdown(asker, SHUT_RDWR);
    return G_SOURCE_CONTINUE;
}

/* A daemon's umask makes the socket private. */
static gboolean listen_in(Vitals *vitals, const char *data_directory)
{
    if ((vitals->directory = open(data_directory, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return FALSE;
    struct sockaddr_un address = address_in(vitals->directory);
    unlinkat(vitals->directory, SOCKET_NAME, 0);
    vitals->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return vitals->listener >= 0 &&
           bind(vitals->listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
           listen(vitals->listener, SOMAXCONN) == 0;
}

Vitals *vitals_start(const PipelineSettings *settings, const char *config_path, const Reload *reload,
                     VitalsDescriber *describe, void *context)
{
    Vitals *vitals = g_new(Vitals, 1);
    *vitals = (Vitals){describe_start(settings, config_path), reload, NULL, describe, context, -1, -1};
    if (listen_in(vitals, settings->data_directory))
        return vitals;
    log_line("jobtrail doctor will not see this program: cannot listen on %s/" SOCKET_NAME ": %s",
             settings->data_directory, g_strerror(errno));
    vitals_stop(vitals);
    return NULL;
}

void vitals_answer_for(Vitals *vitals, Journal *journal)
{
    if (!vitals)
        return;
    g_clear_handle_id(&vitals->watch, g_source_remove);
    if ((vitals->journal = journal))
        vitals->watch = g_unix_fd_add(vitals->listener, G_IO_IN, answer, vitals);
}

void vitals_stop(Vitals *vitals)
{
    vitals_answer_for(vitals, NULL);
    if (vitals->directory >= 0)
        unlinkat(vitals->directory, SOCKET_NAME, 0);
    descriptor_clear(&vitals->listener);
    descriptor_clear(&vitals->directory);
    json_decref(vitals->constants);
    g_free(vitals);
}

static int connect_in(const char *data_directory, gint64 timeout_us)
{
    struct timeval timeout = {timeout_us / SECOND_US, timeout_us % SECOND_US};
    auto_descriptor directory = open(data_directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int link = directory < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_in(directory);
    if (link >= 0 && (setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
                      setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
                      connect(link, (const struct sockaddr *)&address, sizeof address) != 0))
        descriptor_clear(&link);
    return link;
}

json_t *vitals_ask(const char *data_directory, gint64 timeout_us, GError **error)
{
    auto_descriptor link = connect_in(data_directory, timeout_us);
    if (link < 0 && errno != EAGAIN) {
        errno = errno == ECONNREFUSED ? ENOENT : errno;
        fail_errno(error, "cannot look into %s", data_directory);
        return NULL;
    }
    g_autofree char *text = g_malloc(MIB);
    gssize size = link < 0 ? -1 : recv(link, text, MIB, MSG_WAITALL);
    g_autoptr(json_t) vitals = size > 0 ? json_loadb(text, size, 0, NULL) : NULL;
    struct ucred peer;
    if (!json_is_object(vitals) ||
        getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0) {
        fail(error, ERROR_TIMEOUT, "the program that holds %s does not answer", data_directory);
        return NULL;
    }
    json_put_number(vitals, "uid", peer.uid);
    json_put_number(vitals, "pid", peer.pid);
    return g_steal_pointer(&vitals);
}
