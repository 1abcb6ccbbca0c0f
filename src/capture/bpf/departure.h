/* The kernel takes a good part of a second to detach each hook from a function, in whoever lets go of it
 * last. This keeps that wait from the recorder's thread, and from the program's end. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* Begins as zeros. */
typedef struct {
    int pins; /* a descriptor, or 0 */
    GPtrArray *links;
    GThread *thread;
    gint done;
} Departure;

/* For each link, once it is attached. */
void departure_prepare(Departure *departure, const struct bpf_link *link);

/* Takes over an array that destroys its links when it is freed. */
void departure_begin(Departure *departure, GPtrArray *links);

/* Returns FALSE, without waiting, while links are still being detached. */
gboolean departure_finish(Departure *departure);

/* After the links that are still attached have been destroyed. */
void departure_clear(Departure *departure);
