#include "sample/gpu_helper.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

struct GpuHelper {
    const GpuHelperSettings *settings;
    int socket;
    guint watch;
};

static char *find_program(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(program ? program : "/");
    return g_build_filename(directory, "..", "lib", "jobtrail", "jobtrail-gpu", NULL);
}

static void hand_over(void *socket)
{
    dup2(GPOINTER_TO_INT(socket), STDIN_FILENO);
}

static void hang_up(GpuHelper *helper)
{
    g_clear_handle_id(&helper->watch, g_source_remove);
    descriptor_clear(&helper->socket);
}

void gpu_helper_drain(GpuHelper *helper)
{
    GpuAnswer answer;
    while (helper->socket >= 0) {
        gssize size = TEMP_FAILURE_RETRY(recv(helper->socket, &answer, sizeof answer, MSG_DONTWAIT));
        if (size < 0 && errno == EAGAIN)
            return;
        if (size <= 0) {
            hang_up(helper);
            answer.type = GPU_ANSWER_END;
            g_strlcpy(answer.failure, "jobtrail-gpu has died", sizeof answer.failure);
        }
        helper->settings->take(helper->settings->context, &answer);
    }
}

static gboolean on_answers(G_GNUC_UNUSED int socket, G_GNUC_UNUSED GIOCondition condition, void *helper)
{
    gpu_helper_drain(helper);
    return G_SOURCE_CONTINUE;
}

GpuHelper *gpu_helper_start(const GpuHelperSettings *settings, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_errno(error, "cannot start jobtrail-gpu");
        return NULL;
    }
    auto_descriptor theirs = ends[1];
    g_autofree char *program = find_program();
    g_autofree char *timeout = g_strdup_printf("%" G_GINT64_FORMAT, settings->timeout_us);
    const char *words[] = {program, settings->root, settings->library, timeout, NULL};
    if (!g_spawn_async(NULL, (char **)words, NULL, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                       hand_over, GINT_TO_POINTER(theirs), NULL, error)) {
        close(ends[0]);
        error_advise(error, "install it there, or set enabled = no in [gpu]");
        return NULL;
    }
    GpuHelper *helper = g_new(GpuHelper, 1);
    *helper = (GpuHelper){settings, ends[0], g_unix_fd_add(ends[0], G_IO_IN, on_answers, helper)};
    return helper;
}

void gpu_helper_free(GpuHelper *helper)
{
    hang_up(helper);
    g_free(helper);
}

gboolean gpu_helper_is_alive(const GpuHelper *helper)
{
    return helper->socket >= 0;
}

gboolean gpu_helper_ask(GpuHelper *helper, const GpuQuestion *question)
{
    gsize size = offsetof(GpuQuestion, cgroup) + strlen(question->cgroup);
    return send(helper->socket, question, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}
