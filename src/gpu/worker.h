/* The one process that has NVML open. It sends its readings to the recorder itself, and tells the keeper how
 * far it has come. */
#pragma once

#include <unistd.h>

#include "sample/gpu_messages.h"

#define RECORDER_SOCKET STDIN_FILENO

/* Any other stage is the index of the GPU that it is about to read. */
enum {
    STAGE_OPENING = -1,
    STAGE_DONE = -2,
    STAGE_UNUSABLE = -3 /* NVML did not open */
};

typedef struct {
    int stage;
    char failure[256]; /* of the first GPU that could not be read */
} Progress;

/* Takes a guint64 from `keeper` for each round, with a bit for each GPU to leave out. */
void worker_serve(int keeper, const char *library) G_GNUC_NORETURN;
