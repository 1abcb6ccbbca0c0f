/* The call that a file hook is looking at: whose it is, whether to count it, and what looking costs.
 *
 * The larger steps are global functions, which the verifier checks once and not at each use. Those take
 * numbers alone, so the call is kept in a slot of its CPU's. */
#pragma once

#include "count_messages.h"
#include "software.bpf.h"

#define TIMING_STRIDE 64
#define SLICE_CALLS 64
#define KEPT_MOUNTS 64
#define LONGEST_TIMING_NS 100000 /* any more is time in which something else ran */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

const volatile __u32 counting; /* set by the loader */
__u64 plans_version = 1;       /* raised whenever a task's group, account, plan or mounts may have changed */
__u64 calls_without_account;
const volatile __u64 keeper_names[MOST_KEEPERS][2]; /* set by the loader */

HASH_ON_DEMAND(plans, __u64, struct plan, MOST_LEDGERS);
HASH_ON_DEMAND(ledgers, __u64, struct ledger, MOST_LEDGERS);

struct call {
    __u32 slot, busy;
    __u64 random, turn, timed_from_ns;

    /* Kept for as long as one thread makes the calls on this CPU. */
    __u64 thread, version, group;
    __u32 searching;     /* its last open found nothing */
    __u32 may_be_keeper; /* until it execs */

    /* Kept for as long as no other group makes calls on this CPU, like `last_mounts`. */
    __u64 planned_group, planned_version, account;
    struct plan plan;

    /* Calls come in runs on one file, so what was found out about a thread's last is kept. */
    struct {
        __u64 fingerprint, subject, is_directory;
    } last_file;
    struct {
        __u64 subject, stand_in; /* the second is the subject that it has counted for, or 0 */
        __u32 device;            /* 0 if it stores nothing */
        __u32 is_sampled;
    } last_counted;

    __u64 arguments[6]; /* from 1 */
    __s64 result, offset;
    __u64 io_ns;

    /* What it is about: `entry`, or else `text` as seen from `entry`, which is null for an absolute one. */
    struct file *file;
    struct vfsmount *mount;
    struct dentry *entry;
    __u64 subject;
    __u32 has_text, is_directory;
    __u32 device; /* 0 until it is known */

    __u64 slash_at, slash_word, slash_bits;
    __u64 text_hash, directory_hash, name_hash;
    struct count_key key;
    struct mount_answer {
        __u64 question; /* a device, or a directory's hash; 0 for none */
        struct mount_value mount;
    } last_mounts[KEPT_MOUNTS];
    struct failure_message failure;
    struct name_message name;
    char data[TEXT_BYTES + PATH_BYTES + NAME_BYTES + 32];
};

/* The second is for a hook that runs while another is preempted. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __type(value, struct call);
} calls SEC(".maps");

static __always_inline struct call *call_in(__u32 slot)
{
    return bpf_map_lookup_elem(&calls, &slot);
}

#define ADD_TO_LEDGER(call, field, amount)                                                                   \
    do {                                                                                                     \
        struct ledger *ledger = bpf_map_lookup_elem(&ledgers, &(call)->account);                             \
        if (ledger)                                                                                          \
            __sync_fetch_and_add(&ledger->field, amount);                                                    \
    } while (0)

static __noinline int count_miss(struct call *call)
{
    struct ledger *ledger = bpf_map_lookup_elem(&ledgers, &call->account);
    __sync_fetch_and_add(ledger ? &ledger->missed_calls : &calls_without_account, 1);
    return 0;
}

/* Where the kernel knows a pointer's type, following it is a load and not a helper's call. */
#define TASK_FIELD(direct, ...)                                                                              \
    (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf)                             \
         ? bpf_get_current_task_btf()->direct                                                                \
         : BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), __VA_ARGS__))

static __always_inline struct file *file_of(__u32 descriptor)
{
    struct file *file = 0;
    if (descriptor < TASK_FIELD(files->fdt->max_fds, files, fdt, max_fds))
        read_kernel(&file, sizeof file, TASK_FIELD(files->fdt->fd, files, fdt, fd) + descriptor);
    return file;
}

static __always_inline int has_keepers_name(void)
{
    __u64 name[2] = {0};
    struct task_struct *leader = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), group_leader);
    bpf_core_read_str(name, sizeof name, &leader->comm);
    for (int i = 0; i < MOST_KEEPERS && keeper_names[i][0]; i++) {
        if (name[0] == keeper_names[i][0] && name[1] == keeper_names[i][1])
            return 1;
    }
    return 0;
}

/* A scheduler's keeper works for itself while it is root, but for writing the tasks' output to files that it
 * has opened as their user. Anyone can take its name, but not its uid. */
static __noinline int is_keepers_own(struct call *call, int is_write)
{
    struct file *file = call->file;
    call->may_be_keeper = has_keepers_name();
    return call->may_be_keeper &&
           BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), real_cred, euid.val) == 0 &&
           !(is_write && BPF_CORE_READ(file, f_cred, euid.val));
}

__noinline int find_account(__u32 slot)
{
    struct call *call = call_in(slot);
    if (!call)
        return 0;
    call->version = plans_version;
    call->searching = 1;
    call->last_file.fingerprint = call->last_counted.subject = 0;
    call->group = group_of((void *)bpf_get_current_task());
    if (!call->group || !counting)
        return 0;
    call->may_be_keeper = has_keepers_name();
    if (call->group == call->planned_group && call->version == call->planned_version)
        return 0;
    call->account = call->planned_group = call->group;
    call->planned_version = call->version;
    __builtin_memset(call->last_mounts, 0, sizeof call->last_mounts);
    __u64 *account = bpf_map_lookup_elem(&accounts, &call->group);
    if (account)
        call->account = *account;
    struct plan *plan = bpf_map_lookup_elem(&plans, &call->account);
    call->plan = plan ? *plan : (struct plan){.name_limit = FIRST_NAME_LIMIT};
    struct ledger empty = {0};
    if (!bpf_map_lookup_elem(&ledgers, &call->account) &&
        bpf_map_update_elem(&ledgers, &call->account, &empty, BPF_NOEXIST))
        call->planned_group = 0;
    return 0;
}

/* Chance and not a turn decides which calls are timed or sampled, since programs repeat themselves. */
static __always_inline __u64 roll(struct call *call)
{
    return call->random = call->random * 6364136223846793005ULL + 1442695040888963407ULL;
}

/* Returns null for a task in no group, and for a call that neither `matters` nor is timed. */
static __always_inline struct call *begin_call(int matters)
{
    __u32 slot = 0;
    struct call *call = call_in(0);
    if (call && call->busy)
        call = call_in(slot = 1);
    if (!call || call->busy) {
        __sync_fetch_and_add(&calls_without_account, matters);
        return 0;
    }
    int timed = counting && roll(call) < ~0ULL / TIMING_STRIDE;
    if (!matters && !timed)
        return 0;
    *(volatile __u32 *)&call->busy = 1;
    call->slot = slot;
    call->timed_from_ns = timed && matters ? bpf_ktime_get_ns() : timed;
    __u64 thread = bpf_get_current_pid_tgid();
    if (thread != call->thread || plans_version != call->version) {
        call->thread = thread;
        find_account(slot);
    }
    call->io_ns = 0;
    call->turn += matters;
    if (call->group)
        return call;
    *(volatile __u32 *)&call->busy = 0;
    return 0;
}

/* A second reading of the clock tells what a reading costs. */
static __noinline int charge_call(struct call *call)
{
    __s64 spent_ns = 0;
    if (call->timed_from_ns > 1) {
        __u64 now_ns = bpf_ktime_get_ns();
        spent_ns = now_ns - call->timed_from_ns - (bpf_ktime_get_ns() - now_ns);
    }
    struct ledger *ledger = bpf_map_lookup_elem(&ledgers, &call->account);
    if (!ledger)
        return 0;
    __sync_fetch_and_add(&ledger->calls, TIMING_STRIDE);
    if (spent_ns > 0 && spent_ns < LONGEST_TIMING_NS)
        __sync_fetch_and_add(&ledger->hook_ns, TIMING_STRIDE * spent_ns);
    return 0;
}

static __always_inline int end_call(struct call *call)
{
    if (call->timed_from_ns)
        charge_call(call);
    *(volatile __u32 *)&call->busy = 0;
    return 0;
}

/* A slice lasts for a number of calls. One of fixed length would hold too few, since counted calls are
 * slower. The golden ratio spreads the slices evenly, and in step with no program. */
static __always_inline int is_counted(const struct call *call)
{
    __u64 mask = call->plan.slice_mask;
    return counting && (!mask || (call->turn / SLICE_CALLS * GOLDEN_RATIO >> 48) * (mask + 1) < 1 << 16);
}

SEC("tp_btf/cgroup_attach_task")
int on_regrouping(__u64 *arguments)
{
    __sync_fetch_and_add(&plans_version, 1);
    return 0;
}
