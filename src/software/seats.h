/* Where one job's readers sit: as which users, and in which mount namespaces. */
#pragma once

#include "base/identity.h"

/* Holding a namespace keeps its mounts busy, so a seat lasts only while in use. */
typedef struct {
    Identity identity; /* its mount namespace is 0 for the agent's own */
    int mounts;        /* then -1 */
    int reader;        /* a socket, which the seat closes; -1 for none */
    gboolean contained;
    int references;
    guint timer;
    GPtrArray *seats;
} Seat;

GPtrArray *seats_new(void);

/* `pid` is a way into the identity's mount namespace, unless that is 0. Where the namespace has gone, the
 * seat is in the agent's own, since the same path may lead to the same file there. */
Seat *seats_take(GPtrArray *seats, const Identity *identity, int pid);

/* A container's seat goes a moment after its last use. The others stay until seats_leave_idle. */
void seat_release(Seat *seat);
void seats_leave_idle(GPtrArray *seats);
