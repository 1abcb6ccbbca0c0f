/* The way out to the reader, and the count of what found no room. */
#pragma once

#include "groups.bpf.h"

#define RING_SHARE_BYTES (RING_BYTES / 16)

/* Large and plentiful messages leave room for those about processes. */
enum ring_limit {
    LIMIT_OF_NAMES = RING_BYTES / 16 * 6,
    LIMIT_OF_TASKS = RING_BYTES / 16 * 7,
    LIMIT_OF_DETAILS = RING_BYTES / 2,
    LIMIT_OF_PROCESSES = RING_BYTES / 4 * 3,
};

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

/* A job's share is for one turn of the ring: until the reader has all that was in it at the first charge. */
static __noinline int charge_share(__u64 key, __u64 size, int is_within_limit)
{
    __u64 *account = bpf_map_lookup_elem(&accounts, &key);
    struct group *job = bpf_map_lookup_elem(&groups, account ? account : &key);
    if (!job)
        return is_within_limit;
    if (bpf_ringbuf_query(&ring, BPF_RB_CONS_POS) >= job->turn_ends) {
        job->turn_ends = bpf_ringbuf_query(&ring, BPF_RB_PROD_POS);
        job->turn_bytes = 0;
    }
    if (!is_within_limit && job->turn_bytes + size > RING_SHARE_BYTES)
        return 0;
    __sync_fetch_and_add(&job->turn_bytes, size);
    return 1;
}

/* Above `limit`, the ring takes only what is within a job's share, so that one job's flood costs the others
 * nothing. A size of 0 only asks. */
static __always_inline int ring_admits(__u64 group, __u64 size, enum ring_limit limit)
{
    __u64 used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
    return used <= RING_BYTES / 4 || charge_share(group, size, used <= limit);
}

static __always_inline int send(struct head *message, __u64 size, int urgent)
{
    __u64 used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
    int is_crowded = used > RING_BYTES / 4;
    if ((is_crowded && !charge_share(message->group, size, used <= LIMIT_OF_PROCESSES)) ||
        bpf_ringbuf_output(&ring, message, size,
                           urgent || is_crowded ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        return count_loss(message->group);
    return 0;
}
