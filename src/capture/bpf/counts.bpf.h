/* Adds each call to one entry: its file's, or its directory's if the job has named too many files, or else
 * its mount's. So the sum over a mount's entries is exact. */
#pragma once

#include "subject.bpf.h"

#define POSITION_BITS 13

HASH_ON_DEMAND(named_counts, struct count_key, struct counts, MOST_NAMED);
HASH_ON_DEMAND(mount_counts, struct count_key, struct counts, MOST_NAMED / 2);

const volatile struct counts no_counts;

/* Where the last read of an open file ended. A file whose place another has taken seems to read in order. */
struct position {
    __u64 owner;
    __s64 end;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << POSITION_BITS);
    __type(key, __u32);
    __type(value, struct position);
} positions SEC(".maps");

static __always_inline int send_name(struct call *call)
{
    struct name_message *message = &call->name;
    if (!ring_admits(call->group, 0, LIMIT_OF_NAMES))
        return 0;
    __u64 size = (__u32)write_name(call->slot);
    barrier_var(size);
    if (size > TEXT_BYTES + PATH_BYTES)
        return 0;
    message->head = (struct head){MESSAGE_NAME, call->is_directory ? NAME_OF_DIRECTORY : 0, call->group, 0};
    message->head.flags |= call->last_counted.is_sampled ? NAME_IS_SAMPLED : 0;
    message->key = call->key;
    message->device = call->last_counted.device;
    fill_file_system(message->file_system, call);
    return ring_admits(call->group, sizeof *message + size, LIMIT_OF_NAMES) &&
           !bpf_ringbuf_output(&ring, message, sizeof *message + size, wakeup(0));
}

/* Makes an entry for the subject or its directory, and leaves its key in the call. */
__noinline int add_named_entry(__u32 slot)
{
    struct call *call = call_in(slot);
    struct ledger *ledger = call ? bpf_map_lookup_elem(&ledgers, &call->account) : 0;
    if (!ledger)
        return 0;
    __u64 limit = call->last_counted.is_sampled ? call->plan.sampled_name_limit : call->plan.name_limit;
    if (ledger->names >= limit && !call->is_directory) {
        if (!aim_at_directory(call))
            return 0;
        call->key.subject = call->subject;
        if (bpf_map_lookup_elem(&named_counts, &call->key))
            return 1;
    }
    if (ledger->names >= limit + SPARE_DIRECTORIES || !send_name(call))
        return 0;
    __sync_fetch_and_add(&ledger->names, 1);
    bpf_map_update_elem(&named_counts, &call->key, (void *)&no_counts, BPF_NOEXIST);
    return 1;
}

static __always_inline struct counts *find_mount_counts(struct call *call, __u64 device)
{
    call->key = (struct count_key){call->account, 0, device};
    struct counts *counts = bpf_map_lookup_elem(&mount_counts, &call->key);
    if (counts)
        return counts;
    struct ledger *ledger = bpf_map_lookup_elem(&ledgers, &call->account);
    if (ledger && ledger->mounts < MOST_MOUNTS_A_JOB &&
        !bpf_map_update_elem(&mount_counts, &call->key, (void *)&no_counts, BPF_NOEXIST))
        __sync_fetch_and_add(&ledger->mounts, 1);
    counts = bpf_map_lookup_elem(&mount_counts, &call->key);
    if (counts)
        fill_file_system(counts->file_system, call);
    else
        count_miss(call);
    return counts;
}

static __always_inline int is_sampled(const struct plan *plan, __u32 device)
{
    for (int i = 0; i < MOST_SAMPLED_DEVICES; i++) {
        if (plan->sampled_devices[i] == device)
            return 1;
    }
    return plan->sample_everywhere;
}

/* Returns 0 for a call that is not on storage. */
static __always_inline int locate(struct call *call)
{
    if (!call->has_text && call->subject == call->last_counted.subject)
        return call->last_counted.device != 0;
    call->last_counted.device = find_device(call->slot) ? call->device : 0;
    call->last_counted.is_sampled = is_sampled(&call->plan, call->last_counted.device);
    /* One text can lead to several file systems, through links. */
    if (call->has_text) {
        call->subject = mix(call->subject, call->device);
        call->directory_hash = mix(call->directory_hash, call->device);
    }
    call->last_counted.subject = call->subject;
    call->last_counted.stand_in = 0;
    return call->last_counted.device != 0;
}

static __always_inline struct counts *find_named_counts(struct call *call)
{
    __u64 stand_in = call->last_counted.stand_in;
    call->key = (struct count_key){call->account, call->plan.generation, stand_in ? stand_in : call->subject};
    struct counts *counts = bpf_map_lookup_elem(&named_counts, &call->key);
    if (!counts && add_named_entry(call->slot))
        counts = bpf_map_lookup_elem(&named_counts, &call->key);
    call->last_counted.stand_in = counts ? call->key.subject : 0;
    return counts;
}

/* Sets `is_own` if the entry is the very subject's. */
static __always_inline struct counts *find_counts(struct call *call, int *is_own)
{
    int by_name = !call->last_counted.is_sampled || roll(call) < ~0ULL / FILE_SAMPLING;
    struct counts *counts = by_name ? find_named_counts(call) : 0;
    *is_own = counts && call->key.subject == call->last_counted.subject;
    if (!counts)
        counts = find_mount_counts(call, call->last_counted.device);
    if (counts && !*is_own && !call->last_counted.is_sampled)
        __sync_fetch_and_add(&counts->unnamed_calls, 1);
    return counts;
}

#define ADD(counts, figure, amount) __sync_fetch_and_add(&(counts)->figures[figure], amount)

static __always_inline void count_error(struct counts *counts, int error)
{
    if (error == ENOSPC)
        ADD(counts, NO_SPACE, 1);
    else if (error == EDQUOT)
        ADD(counts, OVER_QUOTA, 1);
    else if (error == EACCES || error == EPERM)
        ADD(counts, DENIED, 1);
    else if (error == ENOENT)
        ADD(counts, NOT_FOUND, 1);
}

/* Returns whether the open file was known to be elsewhere than at `start`. */
static __always_inline int move_position(const struct call *call, __u64 subject, __s64 start, __s64 end)
{
    __u64 owner = ((__u64)call->file ^ subject) + (call->plan.slice_mask ? call->turn / SLICE_CALLS : 0);
    __u32 place = (__u64)call->file * GOLDEN_RATIO >> (64 - POSITION_BITS);
    struct position *position = bpf_map_lookup_elem(&positions, &place);
    if (!position)
        return 0;
    int jumped = position->owner == owner && position->end != start;
    *position = (struct position){owner, end};
    return jumped;
}

/* An offset below 0 stands for the file's own, which the read has moved. */
static __always_inline void count_read(const struct call *call, struct counts *counts, __u64 subject)
{
    struct file *file = call->file;
    __s64 bytes = call->result, start = call->offset >= 0 ? call->offset : BPF_CORE_READ(file, f_pos) - bytes;
    ADD(counts, READS, 1);
    ADD(counts, READ_BYTES, bytes);
    ADD(counts, READS_UNDER_4K + (bytes >= 4 << 10) + (bytes >= 64 << 10) + (bytes >= 1 << 20), 1);
    if (move_position(call, subject, start, start + bytes))
        ADD(counts, RANDOM_READS, 1);
}

/* Counts the call's `result` for what it is aimed at. */
__noinline int count_call(__u32 slot, int kind)
{
    struct call *call = call_in(slot);
    if (!call || (call->may_be_keeper && is_keepers_own(call, kind == KIND_WRITE)) || !locate(call))
        return 0;
    int is_own = 0;
    __u64 subject = call->subject;
    struct counts *counts = find_counts(call, &is_own);
    if (!counts)
        return 0;
    if (call->io_ns)
        ADD(counts, IO_NS, call->io_ns);
    if (kind == KIND_OPEN || kind == KIND_METADATA)
        ADD(counts, METADATA_CALLS, 1);
    if (call->result < 0) {
        count_error(counts, -call->result);
    } else if (kind == KIND_READ) {
        count_read(call, counts, subject);
    } else if (kind == KIND_WRITE) {
        ADD(counts, WRITES, 1);
        ADD(counts, WRITE_BYTES, call->result);
    } else if (kind == KIND_OPEN) {
        ADD(counts, OPENS, 1);
        move_position(call, subject, 0, 0);
    } else if (kind == KIND_MAP) {
        ADD(counts, MAPPINGS, 1);
    }
    struct file *file = call->file;
    if (is_own && (kind == KIND_READ || kind == KIND_MAP) && !counts->stamp.inode)
        fill_stamp(&counts->stamp, BPF_CORE_READ(file, f_inode));
    return 0;
}
