/* Keeps the map of descendants up to date. */
#pragma once

#include "file_hooks.bpf.h"

/* What the agent has found in /proc, by ProcessId. The sweep takes them over while `adopting` is set. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MOST_DESCENDANTS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);
    __type(value, struct descendant);
} adoptions SEC(".maps");

__u32 adopting;
__u32 frees_unseen; /* so a process must leave the map at its exit */

static __always_inline int add_descendant(struct task_struct *leader, __u64 group, __u64 role)
{
    __u64 key = process_key(leader);
    struct descendant descendant = {group, role};
    if (!bpf_map_update_elem(&descendants, &key, &descendant, BPF_ANY))
        return 1;
    return count_loss(group);
}

static __always_inline void follow_fork(struct task_struct *parent, struct task_struct *child)
{
    struct descendant *elder = find_descendant(parent);
    if (elder)
        add_descendant(child, elder->group, elder->role == ROLE_JOB ? ROLE_JOB : ROLE_HELPER);
    else if (launcher_pid && visible_pid(BPF_CORE_READ(parent, group_leader)) == launcher_pid)
        add_descendant(child, LAUNCHED_KEY, ROLE_JOB);
}

static __noinline int root_runs(struct task_struct *task, const volatile struct anchor *name)
{
    struct dentry *entry = BPF_CORE_READ(task, mm, exe_file, f_path.dentry);
    return BPF_CORE_READ(task, real_cred, uid.val) == 0 &&
           name_matches((const char *)BPF_CORE_READ(entry, d_name.name), BPF_CORE_READ(entry, d_name.len),
                        name);
}

static __always_inline int is_launcher(struct task_struct *task)
{
    for (int i = 0; i < MOST_LAUNCHER_RULES && launcher_rules[i].program.length; i++) {
        if (root_runs(task, &launcher_rules[i].program) &&
            root_runs(BPF_CORE_READ(task, real_parent), &launcher_rules[i].parent))
            return 1;
    }
    return 0;
}

/* Returns the group that the exec has made the task the launcher of, or 0. Global, so that the verifier
 * checks it once. */
__noinline __u64 follow_launcher(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    if (!is_launcher(task))
        return 0;
    __u64 process = process_id(task), key = LINEAGE_BIT | process;
    struct group group = {0};
    if (!process)
        return 0;
    if (bpf_map_update_elem(&groups, &key, &group, BPF_ANY))
        return count_loss(0);
    __sync_fetch_and_add(&plans_version, 1);
    return add_descendant(task, key, ROLE_LAUNCHER) ? key : 0;
}

/* Returns whether the exec has made a launcher's child one of the job's. */
static __always_inline int follow_exec(struct descendant *descendant)
{
    if (descendant->role != ROLE_HELPER)
        return 0;
    descendant->role = ROLE_JOB;
    __sync_fetch_and_add(&plans_version, 1);
    return 1;
}

static __always_inline void follow_exit(struct task_struct *task)
{
    struct descendant *descendant = find_descendant(task);
    if (!descendant || descendant->role != ROLE_LAUNCHER || BPF_CORE_READ(task, signal, live.counter) != 0)
        return;
    struct head message;
    fill_head(&message, MESSAGE_LAUNCHER_ENDED, descendant->group);
    struct group *group = bpf_map_lookup_elem(&groups, &message.group);
    if (group)
        group->removed_ns = message.time_ns;
    send(&message, sizeof message, 1);
}

static __always_inline void follow_free(struct task_struct *leader)
{
    __u64 key = process_key(leader);
    if (bpf_map_lookup_elem(&descendants, &key))
        bpf_map_delete_elem(&descendants, &key);
}

/* A process may have been forked, or may have made its exec, since the agent looked. */
static __always_inline void adopt(struct task_struct *leader)
{
    __u64 process = process_id(leader);
    struct descendant *listed = bpf_map_lookup_elem(&adoptions, &process);
    if (!find_descendant(leader)) {
        if (listed)
            add_descendant(leader, listed->group, listed->role);
        else
            follow_fork(BPF_CORE_READ(leader, real_parent), leader);
    }
    struct descendant *descendant = find_descendant(leader);
    if (descendant && !(BPF_CORE_READ(leader, flags) & PF_FORKNOEXEC))
        follow_exec(descendant);
}
