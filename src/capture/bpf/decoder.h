/* Turns the hooks' messages, which are about threads, into events about processes. */
#pragma once

#include "capture/bpf/process_messages.h"
#include "capture/event.h"

typedef struct Decoder Decoder;

Decoder *decoder_new(const CaptureListener *listener);
void decoder_free(Decoder *decoder);

/* Takes any message but a cgroup's or a launcher's. An exit is held back until its CPU time is whole. */
void decoder_take(Decoder *decoder, const struct head *message);

/* Its paths last until the next message. The caller releases its arguments. */
Program decoder_read_program(Decoder *decoder, const struct exec_message *message);

/* Stops waiting for the CPU time of exits before that time. */
void decoder_expire(Decoder *decoder, gint64 before_us);

/* Returns an array with an EVENT_ALIVE for each process in the iterator's output. */
GArray *decoder_fold(Decoder *decoder, const struct thread_message *threads, gsize count);

/* Adds an EVENT_ALIVE for each exit that is held back, and forgets processes that have gone unseen. */
void decoder_end_sweep(Decoder *decoder, GArray *events);
