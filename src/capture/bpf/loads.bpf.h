/* How the hooks read the kernel's memory. They are built twice. With DIRECT_LOADS, which takes Linux 6.2,
 * each step of a BPF_CORE_READ is a guarded load and not a helper's call. Either way a bad address reads as
 * 0, and the verifier takes what is read for a number. */
#pragma once

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel_files.bpf.h"

#ifdef DIRECT_LOADS

/* The verifier removes the call, and only notes the type. */
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym;

/* `size` is a constant, and at most that of two words. Any type that is two words of numbers would do. */
static __always_inline void read_kernel(void *out, __u64 size, const void *address)
{
    const __u64 *words = bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64));
    __builtin_memcpy(out, __builtin_assume_aligned(words, sizeof *words), size);
}

#undef bpf_core_read
#define bpf_core_read(out, size, address) read_kernel(out, size, __builtin_preserve_access_index(address))

#else
#define read_kernel bpf_probe_read_kernel
#endif
