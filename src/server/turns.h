/* Runs users' questions on a few threads, so that no user can take them all. Safe from any thread. */
#pragma once

#include "server/proof.h"

typedef struct Turns Turns;

/* `run` gets each task, and must answer its exchange. */
Turns *turns_new(const Config *config, void (*run)(void *task, void *context), void *context);

/* Only once every exchange has ended. */
void turns_free(Turns *turns);

/* The task counts as the caller's until its answer is sent, since that takes memory. If this returns FALSE,
 * it has refused the request and not taken the task. */
gboolean turns_queue(Turns *turns, const Caller *caller, Exchange *exchange, void *task);

/* Those that wait, run or are being sent. */
guint turns_count(Turns *turns);
