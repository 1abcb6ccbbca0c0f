#include "gpu/worker.h"

#include <sys/socket.h>

#include "gpu/nvml.h"

static void tell(int keeper, int stage, const GError *error)
{
    Progress progress = {stage};
    g_strlcpy(progress.failure, error ? error->message : "", sizeof progress.failure);
    send(keeper, &progress, sizeof progress, MSG_NOSIGNAL);
}

static void read_all(int keeper, int count, guint64 left_out)
{
    static GpuAnswer answer = {GPU_ANSWER_READING};
    g_autoptr(GError) error = NULL;
    for (int index = 0; index < count; index++) {
        if (left_out >> index & 1)
            continue;
        tell(keeper, index, NULL);
        if (!nvml_read(index, &answer.reading, error ? NULL : &error))
            continue;
        const char *end = (const char *)&answer.reading.processes[MAX(answer.reading.process_count, 0)];
        send(RECORDER_SOCKET, &answer, end - (const char *)&answer, MSG_NOSIGNAL);
    }
    tell(keeper, STAGE_DONE, error);
}

void worker_serve(int keeper, const char *library)
{
    GError *error = NULL;
    int count = nvml_open(library, &error);
    if (count < 0)
        tell(keeper, STAGE_UNUSABLE, error);
    for (guint64 left_out; recv(keeper, &left_out, sizeof left_out, 0) == sizeof left_out;) {
        if (count >= 0)
            read_all(keeper, count, left_out);
    }
    _exit(0);
}
