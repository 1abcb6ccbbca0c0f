/* What /proc counts only for each thread, and forgets when the thread ends. */
#pragma once

#include "capture/event.h"

/* Any figure may be UNKNOWN. */
typedef struct {
    int id;
    Usage io;
    Delays waits;
} ThreadReading;

/* Returns an array of ThreadReading. It can wait for a hung process, as all that proc_reader.h reads can. */
GArray *proc_threads_read(int pid);

/* Keeps the last reading of each thread, so that the sum for a process does not fall when one ends. */
typedef struct ThreadLedger ThreadLedger;

ThreadLedger *thread_ledger_new(void);
void thread_ledger_free(ThreadLedger *ledger);

/* Adds the threads of the event's process to its figures, the ended ones too. `ledger` may be NULL. */
void thread_ledger_sum(ThreadLedger *ledger, GArray *threads, ProcessEvent *event);

/* Forgets the processes that have not been summed since the last call. */
void thread_ledger_prune(ThreadLedger *ledger);
