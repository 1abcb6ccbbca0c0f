/* jobtrail-gpu ROOT LIBRARY TIMEOUT_US answers the questions of sample/gpu_messages.h on its standard input.
 *
 * This process, the keeper, never loads NVML. It forks a worker for that, kills it at its deadline or when
 * told to rest, and starts no other while the last one is still stuck in the driver. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "gpu/grant.h"
#include "gpu/worker.h"

/* For how many timeouts to leave alone what has failed. */
static const gint64 pause_timeouts = 6;

static const int reaping_ms = 100;

/* Something that is left alone for a time, and why. */
typedef struct {
    gint64 until_us;
    char *failure;
} Pause;

typedef struct {
    const char *root, *library;
    gint64 timeout_us;

    int worker; /* 0 once it has been reaped */
    int socket; /* to the worker; -1 once that has been killed */
    int probes; /* children that look for a grant */
    int stage;
    gint64 deadline_us; /* 0 while no reading is asked for */
    gboolean is_reading;
    Pause nvml, gpus[MOST_GPUS];
} Keeper;

static void answer(const GpuAnswer *message, gsize size)
{
    send(RECORDER_SOCKET, message, offsetof(GpuAnswer, grant) + size, MSG_NOSIGNAL);
}

static gboolean is_paused(const Pause *pause)
{
    return g_get_monotonic_time() < pause->until_us;
}

static void end_round(Keeper *keeper, const char *failure)
{
    static GpuAnswer end = {GPU_ANSWER_END};
    for (int index = 0; !*failure && index < MOST_GPUS; index++)
        failure = is_paused(&keeper->gpus[index]) ? keeper->gpus[index].failure : failure;
    g_strlcpy(end.failure, failure, sizeof end.failure);
    answer(&end, sizeof end.failure);
    keeper->deadline_us = 0;
    keeper->is_reading = FALSE;
}

static void kill_worker(Keeper *keeper)
{
    if (keeper->worker)
        kill(keeper->worker, SIGKILL);
    descriptor_clear(&keeper->socket);
}

/* A GPU that hangs is left out for a time, so that the others can be read. */
static void give_up(Keeper *keeper, const char *failure)
{
    Pause *pause = keeper->stage >= 0 ? &keeper->gpus[keeper->stage] : &keeper->nvml;
    g_free(pause->failure);
    pause->failure =
        keeper->stage >= 0 ? g_strdup_printf("GPU %d: %s", keeper->stage, failure) : g_strdup(failure);
    pause->until_us = g_get_monotonic_time() + pause_timeouts * keeper->timeout_us;
    kill_worker(keeper);
    if (keeper->deadline_us)
        end_round(keeper, pause->failure);
}

static gboolean start_worker(Keeper *keeper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FALSE;
    auto_descriptor theirs = ends[1];
    int pid = fork();
    if (pid == 0) {
        close(ends[0]);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "jobtrail-nvml");
        worker_serve(theirs, keeper->library);
    }
    keeper->socket = ends[0];
    keeper->worker = MAX(pid, 0);
    return pid > 0;
}

/* While a killed worker is still on its way out, the round waits for it. */
static void begin_round(Keeper *keeper)
{
    if (is_paused(&keeper->nvml)) {
        end_round(keeper, keeper->nvml.failure);
        return;
    }
    if (keeper->socket < 0 && keeper->worker)
        return;
    keeper->stage = STAGE_OPENING;
    if (keeper->socket < 0 && !start_worker(keeper)) {
        give_up(keeper, "cannot start a process for NVML");
        return;
    }
    guint64 left_out = 0;
    for (int index = 0; index < MOST_GPUS; index++)
        left_out |= (guint64)is_paused(&keeper->gpus[index]) << index;
    send(keeper->socket, &left_out, sizeof left_out, MSG_NOSIGNAL | MSG_DONTWAIT);
    keeper->is_reading = TRUE;
}

static void hear_worker(Keeper *keeper)
{
    Progress progress;
    if (recv(keeper->socket, &progress, sizeof progress, 0) != sizeof progress) {
        give_up(keeper, "NVML crashed");
    } else if (progress.stage == STAGE_UNUSABLE) {
        give_up(keeper, progress.failure);
    } else if (progress.stage == STAGE_DONE) {
        keeper->stage = STAGE_DONE;
        end_round(keeper, progress.failure);
    } else {
        keeper->stage = progress.stage;
        keeper->deadline_us = g_get_monotonic_time() + keeper->timeout_us;
    }
}

static void find_grant(Keeper *keeper, const GpuQuestion *question)
{
    int pid = fork();
    keeper->probes += pid > 0;
    if (pid > 0)
        return;
    GpuGrant grant = pid == 0 ? grant_find(keeper->root, question) : (GpuGrant){question->token};
    answer(&(GpuAnswer){GPU_ANSWER_GRANT, .grant = grant}, sizeof grant);
    if (pid == 0)
        _exit(0);
}

/* Returns FALSE once the recorder has gone. */
static gboolean hear_recorder(Keeper *keeper)
{
    GpuQuestion question = {0};
    if (recv(RECORDER_SOCKET, &question, sizeof question - 1, 0) <= 0)
        return FALSE;
    if (question.type == GPU_ASK_GRANT) {
        find_grant(keeper, &question);
    } else if (question.type == GPU_ASK_READING) {
        keeper->deadline_us = g_get_monotonic_time() + keeper->timeout_us;
    } else {
        kill_worker(keeper);
        if (keeper->deadline_us)
            end_round(keeper, "");
    }
    return TRUE;
}

static void reap(Keeper *keeper)
{
    for (int pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;) {
        if (pid == keeper->worker)
            keeper->worker = 0;
        else
            keeper->probes--;
    }
}

static void keep_time(Keeper *keeper)
{
    if (keeper->deadline_us && !keeper->is_reading)
        begin_round(keeper);
    if (!keeper->deadline_us || g_get_monotonic_time() < keeper->deadline_us)
        return;
    if (keeper->is_reading)
        give_up(keeper, "NVML did not answer in time (see what nvidia-smi says, or raise timeout in [gpu])");
    else
        end_round(keeper, "an earlier call is stuck in the driver (the node may need a restart)");
}

int main(int argc, char **argv)
{
    static Keeper keeper = {.socket = -1};
    if (argc != 4 || !text_to_integer(argv[3], &keeper.timeout_us)) {
        fputs("jobtrail-gpu: jobtrail and its agent start this themselves\n", stderr);
        return 2;
    }
    keeper.root = argv[1];
    keeper.library = argv[2];
    setsid();
    signal(SIGCHLD, SIG_DFL);
    for (;;) {
        gboolean is_busy = keeper.deadline_us || keeper.probes || (keeper.worker && keeper.socket < 0);
        struct pollfd watched[] = {{keeper.socket, POLLIN}, {RECORDER_SOCKET, POLLIN}};
        poll(watched, G_N_ELEMENTS(watched), is_busy ? reaping_ms : -1);
        if (watched[0].revents)
            hear_worker(&keeper);
        if (watched[1].revents && !hear_recorder(&keeper))
            return 0;
        reap(&keeper);
        keep_time(&keeper);
    }
}
