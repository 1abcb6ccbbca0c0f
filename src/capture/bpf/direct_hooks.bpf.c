/* The same programs, maps and variables, for kernels that allow cheaper reads. */
#define DIRECT_LOADS
#include "hooks.bpf.c"
