/* Keeps each process's last failed calls until it ends, and then sends those that may have mattered. */
#pragma once

#include "subject.bpf.h"

/* Each kind has places of its own, and takes them in turn. A search is a run of misses of one name in several
 * directories. It takes one place, and gives that up if it finds the name. */
enum shelf {
    SHELF_SEARCHES,
    SHELF_MISSES,
    SHELF_REFUSALS,
    SHELF_WRITES,
    SHELF_EXEC_MISSES,
    SHELF_EXEC_REFUSALS,
    SHELVES = 8,
    SHELF_PLACES = 4,
    PLACES = SHELF_PLACES * (SHELF_EXEC_REFUSALS + 1),
};

#define PLACES_OF(shelf) (((1 << SHELF_PLACES) - 1) << (shelf)*SHELF_PLACES)

struct failing {
    __u64 image;        /* in which its execs failed */
    __u64 name_hash;    /* of its last miss; 0 once any open has succeeded */
    __u64 last_subject; /* likewise */
    __u64 exec_name_hash;
    __u64 account;      /* whose ledger counts its stored places */
    __u32 used, stored; /* a bit for each place */
    __u32 last_place;
    __u8 turns[SHELVES];
};

struct failure_key {
    __u64 process;
    __u64 place;
};

/* So that one job's processes cannot fill either map. */
#define MOST_PLACES_A_JOB 7168

__u32 failing_exits_unseen; /* so that nothing would ever be sent or deleted */

HASH_ON_DEMAND(failings, __u64, struct failing, 8192);
HASH_ON_DEMAND(failures, struct failure_key, struct failure_message, 16384);

static __always_inline __u64 current_process_key(void)
{
    return process_key(BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), group_leader));
}

static __always_inline __u64 current_image(void)
{
    return BPF_CORE_READ((struct task_struct___files *)bpf_get_current_task(), self_exec_id);
}

static __always_inline __u32 next_place(struct failing *failing, __u32 shelf)
{
    return shelf * SHELF_PLACES + failing->turns[shelf % SHELVES]++ % SHELF_PLACES;
}

static __always_inline __u32 last_place(const struct failing *failing, __u32 shelf)
{
    return shelf * SHELF_PLACES + (failing->turns[shelf % SHELVES] + SHELF_PLACES - 1) % SHELF_PLACES;
}

static __always_inline void take_back_last_miss(struct failing *failing)
{
    failing->used &= ~(1 << failing->last_place % PLACES);
    failing->turns[failing->last_place / SHELF_PLACES % SHELVES]--;
}

static __always_inline __u32 place_miss(struct failing *failing, const struct call *call)
{
    int same_name = failing->name_hash == call->name_hash;
    if (same_name)
        take_back_last_miss(failing);
    int is_search =
        same_name && (failing->last_subject != call->subject || failing->last_place < SHELF_PLACES);
    failing->name_hash = call->name_hash;
    failing->last_subject = call->subject;
    return failing->last_place = next_place(failing, is_search ? SHELF_SEARCHES : SHELF_MISSES);
}

/* What failed before an exec that succeeded was a search of PATH. */
static __always_inline void forget_earlier_execs(struct failing *failing)
{
    __u64 image = current_image();
    if (failing->image != image)
        failing->used &= ~(PLACES_OF(SHELF_EXEC_MISSES) | PLACES_OF(SHELF_EXEC_REFUSALS));
    failing->image = image;
}

static __always_inline __u32 choose_place(struct failing *failing, const struct call *call,
                                          struct failure_key *key, __u32 kind)
{
    int is_miss = call->result == -ENOENT || call->result == -ENOTDIR;
    __u32 shelf = kind == FAILED_WRITE ? SHELF_WRITES : SHELF_REFUSALS;
    if (kind == FAILED_OPEN && is_miss)
        return place_miss(failing, call);
    if (kind == FAILED_EXEC) {
        forget_earlier_execs(failing);
        shelf = is_miss ? SHELF_EXEC_MISSES : SHELF_EXEC_REFUSALS;
    }
    key->place = last_place(failing, shelf);
    struct failure_message *last = bpf_map_lookup_elem(&failures, key);
    int is_repeat = last && last->subject == call->subject;
    if (shelf == SHELF_EXEC_MISSES) {
        is_repeat |= failing->exec_name_hash == call->name_hash;
        failing->exec_name_hash = call->name_hash;
    }
    return is_repeat ? last_place(failing, shelf) : next_place(failing, shelf);
}

/* A directory's path that does not fit is left out, and of a file's only the end is kept. */
static __always_inline void describe_failure(struct failure_message *message, struct call *call, __u32 kind)
{
    __u32 size = write_name(call->slot);
    message->identity.head.time_ns = bpf_ktime_get_boot_ns();
    message->subject = call->subject;
    message->count = 1;
    message->call = kind;
    message->error = -call->result;
    message->text_size = call->name.text_size;
    message->base_size = size > FAILURE_BYTES ? 0 : call->name.base_size;
    __u64 copied = size < FAILURE_BYTES ? size + 1 : FAILURE_BYTES;
    barrier_var(copied);
    if (copied > FAILURE_BYTES)
        copied = FAILURE_BYTES;
    bpf_probe_read_kernel(message->data, copied, call->data);
    if (size && !message->text_size && !message->base_size)
        message->text_size = NAME_BYTES;
}

static __always_inline int has_all_its_places(__u64 *account)
{
    struct ledger *ledger = bpf_map_lookup_elem(&ledgers, account);
    return ledger && ledger->failure_places >= MOST_PLACES_A_JOB;
}

/* Then nothing else reads or writes its process's failures, and one can be replaced where it lies. */
static __always_inline int is_only_thread(void)
{
    return BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), signal, live.counter) == 1;
}

/* Keeps the call's `result`, for what it is aimed at. */
__noinline int keep_failure(__u32 slot, __u32 kind)
{
    struct call *call = call_in(slot);
    struct failure_key key = {current_process_key(), 0};
    struct failing empty = {0}, *failing = bpf_map_lookup_elem(&failings, &key.process);
    if (!call || failing_exits_unseen ||
        (call->may_be_keeper && is_keepers_own(call, kind == FAILED_WRITE && !call->has_text)))
        return 0;
    empty.account = call->account;
    if (!failing && !has_all_its_places(&empty.account) &&
        !bpf_map_update_elem(&failings, &key.process, &empty, BPF_NOEXIST))
        failing = bpf_map_lookup_elem(&failings, &key.process);
    if (!failing)
        return count_miss(call);
    key.place = choose_place(failing, call, &key, kind);
    __u32 bit = 1 << key.place % PLACES;
    struct failure_message *kept = bpf_map_lookup_elem(&failures, &key);
    if (kept && kept->subject == call->subject && kept->error == -call->result) {
        kept->count++;
        kept->identity.head.time_ns = bpf_ktime_get_boot_ns();
    } else if (kept && is_only_thread()) {
        describe_failure(kept, call, kind);
    } else {
        if (!kept && has_all_its_places(&failing->account))
            return count_miss(call);
        describe_failure(&call->failure, call, kind);
        if (bpf_map_update_elem(&failures, &key, &call->failure, BPF_ANY))
            return count_miss(call);
        if (!kept)
            ADD_TO_LEDGER(failing, failure_places, 1);
    }
    failing->used |= bit;
    failing->stored |= bit;
    return 0;
}

/* After an open of `text` has succeeded. */
__noinline int end_search(__u32 slot, __u64 text, int in_kernel)
{
    __u64 process = current_process_key();
    struct failing *failing = bpf_map_lookup_elem(&failings, &process);
    struct call *call = call_in(slot);
    if (!call || !failing || !failing->name_hash)
        return 0;
    if (aim_at_text(slot, AT_FDCWD, text, in_kernel) > 0 && call->name_hash == failing->name_hash)
        take_back_last_miss(failing);
    failing->name_hash = 0;
    return 0;
}

/* A failed write that was only reported, and a failed exec, matter even if the process claims success. */
static __always_inline __u32 places_that_matter(struct failing *failing, struct task_struct *task)
{
    int status = BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT
                     ? BPF_CORE_READ(task, signal, group_exit_code)
                     : BPF_CORE_READ(task, group_leader, exit_code);
    forget_earlier_execs(failing);
    return status ? failing->used
                  : failing->used >> SHELF_WRITES * SHELF_PLACES << SHELF_WRITES * SHELF_PLACES;
}

/* The message waits in a map, where only its identity is missing. */
__noinline int release_failure(__u64 process, __u32 place, __u64 group)
{
    struct failure_key key = {process, place};
    struct failure_message *message = group ? bpf_map_lookup_elem(&failures, &key) : 0;
    if (message) {
        __u64 time_ns = message->identity.head.time_ns;
        int is_visible =
            fill_identity(&message->identity, MESSAGE_FAILURE, group, (void *)bpf_get_current_task());
        message->identity.head.time_ns = time_ns;
        if (is_visible && !ring_admits(group, 0, LIMIT_OF_DETAILS))
            count_loss(group);
        else if (is_visible)
            send(&message->identity.head, sizeof *message, 0);
    }
    bpf_map_delete_elem(&failures, &key);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_failing_exit(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    if (task->signal->live.counter != 0)
        return 0;
    __u64 process = current_process_key();
    struct failing *failing = bpf_map_lookup_elem(&failings, &process);
    if (!failing)
        return 0;
    __u64 wanted = places_that_matter(failing, task), stored = failing->stored;
    __u64 group = wanted ? group_of(task) : 0;
    struct failing ended = {.account = failing->account};
    if (bpf_map_delete_elem(&failings, &process))
        return 0;
    ADD_TO_LEDGER(&ended, failure_places, -__builtin_popcount(stored));
    for (__u32 place = 0; place < PLACES; place++) {
        if (stored >> place & 1)
            release_failure(process, place, wanted >> place & 1 ? group : 0);
    }
    return 0;
}
