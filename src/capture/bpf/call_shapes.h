/* The system calls that are about files, by the numbers of the processor that this is built for. */
#pragma once

#include <glib.h>

#include "capture/bpf/count_messages.h"

/* Without `counting`, only those that can tell of software. */
void call_shapes_fill(struct call_shape shapes[CALL_NUMBERS], gboolean counting);
