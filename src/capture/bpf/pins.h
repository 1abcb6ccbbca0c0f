/* The kernel takes a good part of a second to detach each hook from a function, in whoever lets go of it
 * last. A pin outlasts the program by a moment, and so leaves that wait to one of the kernel's workers. */
#pragma once

#include <bpf/libbpf.h>

/* `pins` is a descriptor, or 0 before the first. Where this fails, the program only takes longer to end. */
void pins_add(int *pins, const struct bpf_link *link);

/* After the links have been destroyed. */
void pins_clear(int *pins);
