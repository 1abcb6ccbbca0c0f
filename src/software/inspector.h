/* Reads users' files for a program that may be root. Each reader is a process with the user's identity and
 * groups, in the job's mount namespace, so it can read only what the job can, also under root squash. The
 * kernel kills one that misses its deadline.
 *
 * Readers are forked from one idle process, which is started before the program has threads or anyone's data.
 */
#pragma once

#include "base/identity.h"

#define INSPECTION_DEADLINE_US (10 * G_USEC_PER_SEC)

typedef struct {
    int pid;
    int socket;
} Inspector;

/* Only while the program has one thread. The process ends with the program. */
gboolean inspector_start(Inspector *inspector, GError **error);
void inspector_stop(Inspector *inspector);

/* Starts a reader and returns a socket to it, or -1. `mount_namespace` is a descriptor, or -1 for this
 * process's. Write it a question of inspections.h as one line. It replies with a line that is "1" if it could
 * answer, the answer's records as wire lines, and an empty line. It ends when the socket is closed. */
int inspector_open_reader(const Inspector *inspector, const Identity *identity, int mount_namespace);
