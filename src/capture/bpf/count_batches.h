/* Reads a whole map of counts in a few system calls. */
#pragma once

#include "capture/bpf/count_messages.h"

typedef void (*CountsTaker)(void *context, const struct count_key *key, const struct counts *counts);

/* It may stop early, and may miss an entry that is made meanwhile. */
void count_batches_read(int map, CountsTaker take, void *context);
