/* Begins a hook on a function, and times the calls that pass two of them. */
#pragma once

#include "call.bpf.h"

#define CLOCK_BITS 12

/* When a thread's present call began. Threads that share a place lose each other's times. */
struct clock {
    __u64 thread, began_ns;
    __u64 padding[6]; /* to a cache line */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << CLOCK_BITS);
    __type(key, __u32);
    __type(value, struct clock);
} clocks SEC(".maps");

static __always_inline struct clock *clock_of(const struct call *call)
{
    __u32 place = call->thread % (1 << CLOCK_BITS);
    return bpf_map_lookup_elem(&clocks, &place);
}

/* Also outside the slices, since a slow call may end in one. */
static __always_inline int start_clock(void)
{
    struct call *call = begin_call(watching_files);
    if (!call)
        return 0;
    struct clock *clock = clock_of(call);
    if (clock) {
        clock->thread = call->thread;
        clock->began_ns = bpf_ktime_get_ns();
    }
    return end_call(call);
}

static __always_inline struct call *begin_return(__s64 result)
{
    struct call *call = watching_files ? begin_call(1) : 0;
    if (call)
        call->result = result;
    return call;
}

/* For a function that has passed a hook that starts the clock, unless it failed at once. */
static __always_inline struct call *begin_timed_return(__s64 result)
{
    struct call *call = begin_return(result);
    struct clock *clock = call ? clock_of(call) : 0;
    if (clock && clock->thread == call->thread) {
        clock->thread = 0;
        if ((result >= 0 || result == -ENOENT) && is_counted(call))
            call->io_ns = bpf_ktime_get_ns() - clock->began_ns;
    }
    return call;
}
