/* The way out to the reader, and the count of what found no room. */
#pragma once

#include "groups.bpf.h"

__u64 lost_in_groups; /* tells the reader when to look in the map of groups */
__u64 lost_elsewhere;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} ring SEC(".maps");

static __noinline int count_loss(__u64 key)
{
    struct group *group = bpf_map_lookup_elem(&groups, &key);
    if (group)
        __sync_fetch_and_add(&group->lost, 1);
    __sync_fetch_and_add(group ? &lost_in_groups : &lost_elsewhere, 1);
    return 0;
}

/* Waking the reader costs more than ten times what the hooks do, so it sleeps until the ring fills. */
static __always_inline __u64 wakeup(int urgent)
{
    return urgent || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES / 4 ? BPF_RB_FORCE_WAKEUP
                                                                                  : BPF_RB_NO_WAKEUP;
}

static __always_inline int send(struct head *message, __u64 size, int urgent)
{
    return bpf_ringbuf_output(&ring, message, size, wakeup(urgent)) ? count_loss(message->group) : 0;
}

/* Large and plentiful messages leave half of the ring to those about processes. */
static __always_inline int ring_is_half_full(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES / 2;
}
