/* Which group a task is in. Nothing else is read about a task that is in none. */
#pragma once

#include "kernel.bpf.h"
#include "messages.h"

#define MOST_CGROUP_LEVELS 16
#define MOST_PID_LEVELS 8

/* Set by the loader. A root is the key of the top cgroup that the agent can see; 0 if none is watched. */
const volatile __u64 hierarchy_roots[HIERARCHIES];
const volatile struct anchor anchors[MOST_ANCHORS];
const volatile struct launcher_rule launcher_rules[MOST_LAUNCHER_RULES];
const volatile __u32 pid_namespace;
const volatile __u32 launcher_pid; /* of the program itself, if it follows its own descendants */

#define HAS_LAUNCHERS (launcher_rules[0].program.length != 0)
#define FOLLOWS_DESCENT (launcher_pid || HAS_LAUNCHERS)

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, struct group);
} groups SEC(".maps");

#define HASH_ON_DEMAND(name, key_type, value_type, entries)                                                  \
    struct {                                                                                                 \
        __uint(type, BPF_MAP_TYPE_HASH);                                                                     \
        __uint(map_flags, BPF_F_NO_PREALLOC);                                                                \
        __uint(max_entries, entries);                                                                        \
        __type(key, key_type);                                                                               \
        __type(value, value_type);                                                                           \
    } name SEC(".maps")

/* From a group to its job's. One that is not here is its own account. */
HASH_ON_DEMAND(accounts, __u64, __u64, 8192);

/* The launchers and their descendants, by process_key. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MOST_DESCENDANTS);
    __type(key, __u64);
    __type(value, struct descendant);
} descendants SEC(".maps");

static __always_inline __u64 process_key(struct task_struct *leader)
{
    return BPF_CORE_READ(leader, start_time) + ((__u64)BPF_CORE_READ(leader, tgid) << 42);
}

/* 0 for a process that the agent cannot see. */
static __noinline __u32 visible_pid(struct task_struct *leader)
{
    struct pid *pid = BPF_CORE_READ(leader, thread_pid);
    __u32 level = BPF_CORE_READ(pid, level);
    void *numbers = (void *)pid + bpf_core_field_offset(struct pid, numbers);
    for (__u32 i = 0; i < MOST_PID_LEVELS && i <= level; i++) {
        struct upid *number = numbers + i * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* As process_id in capture/event.h. */
static __always_inline __u64 process_id(struct task_struct *leader)
{
    __u64 pid = visible_pid(leader);
    __u64 start_ns = bpf_core_field_exists(leader->start_boottime)
                         ? BPF_CORE_READ(leader, start_boottime)
                         : BPF_CORE_READ((struct task_struct___before_5_5 *)leader, real_start_time);
    return pid ? (start_ns / 10000000) << 22 | pid : 0;
}

static __always_inline __u64 cgroup_key(struct cgroup *cgroup, __u64 hierarchy_number)
{
    return hierarchy_number << 32 | (__u32)BPF_CORE_READ(cgroup, kn, id);
}

/* A cgroup starts with its own state. */
static __always_inline struct cgroup *cgroup_parent(struct cgroup *cgroup)
{
    return (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
}

static __noinline __u64 nearest_group(struct cgroup *cgroup, __u64 root)
{
    for (int i = 0; i < MOST_CGROUP_LEVELS && cgroup; i++) {
        __u64 key = cgroup_key(cgroup, root >> 32);
        if (key == root)
            break;
        if (bpf_map_lookup_elem(&groups, &key))
            return key;
        cgroup = cgroup_parent(cgroup);
    }
    return 0;
}

static __always_inline struct cgroup *controller_cgroup(struct css_set *set, __u64 controller)
{
    struct cgroup_subsys_state **states = (void *)set + bpf_core_field_offset(struct css_set, subsys);
    struct cgroup_subsys_state *state = 0;
    read_kernel(&state, sizeof state, states + controller);
    return BPF_CORE_READ(state, cgroup);
}

#define TRY_CONTROLLER(index, name)                                                                          \
    if (!group && hierarchy_roots[index] && bpf_core_enum_value_exists(enum cgroup_subsys_id, name))         \
    group = nearest_group(controller_cgroup(set, bpf_core_enum_value(enum cgroup_subsys_id, name)),          \
                          hierarchy_roots[index])

/* The agent lets go of all of a launcher's descendants by deleting its group. */
static __always_inline struct descendant *find_descendant(struct task_struct *task)
{
    __u64 key = process_key(BPF_CORE_READ(task, group_leader));
    struct descendant *descendant = bpf_map_lookup_elem(&descendants, &key);
    return descendant && (launcher_pid || bpf_map_lookup_elem(&groups, &descendant->group)) ? descendant : 0;
}

/* Descent comes before cgroups. A launcher and its helpers are in no group. */
static __noinline __u64 group_of(struct task_struct *task)
{
    struct descendant *descendant = FOLLOWS_DESCENT ? find_descendant(task) : 0;
    if (descendant)
        return descendant->role == ROLE_JOB ? descendant->group : 0;
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    __u64 group = hierarchy_roots[0] ? nearest_group(BPF_CORE_READ(set, dfl_cgrp), hierarchy_roots[0]) : 0;
    TRY_CONTROLLER(1, freezer_cgrp_id);
    TRY_CONTROLLER(2, cpuset_cgrp_id);
    TRY_CONTROLLER(3, cpuacct_cgrp_id);
    TRY_CONTROLLER(4, memory_cgrp_id);
    return group;
}

/* The root of the watched hierarchy that the cgroup is in, or 0. */
static __always_inline __u64 watched_root(struct cgroup *cgroup)
{
    __u64 number = BPF_CORE_READ(cgroup, root, hierarchy_id);
    for (int i = 0; i < HIERARCHIES; i++) {
        if (hierarchy_roots[i] && hierarchy_roots[i] >> 32 == number)
            return hierarchy_roots[i];
    }
    return 0;
}

/* 0 for a cgroup that the agent cannot see. */
static __always_inline __u64 depth_below(struct cgroup *cgroup, __u64 root)
{
    for (int depth = 0; depth < MOST_CGROUP_LEVELS && cgroup; depth++) {
        if (cgroup_key(cgroup, root >> 32) == root)
            return depth;
        cgroup = cgroup_parent(cgroup);
    }
    return 0;
}

static __noinline int name_matches(const char *name, long length, const volatile struct anchor *anchor)
{
    __u64 words[ANCHOR_BYTES / 8] = {0}, size = anchor->length, difference = 0;
    if (size >= ANCHOR_BYTES || length < (long)size ||
        (anchor->at_start && anchor->at_end && length != (long)size))
        return 0;
    bpf_probe_read_kernel(words, size, anchor->at_start ? name : name + length - size);
    for (int i = 0; i < ANCHOR_BYTES / 8; i++)
        difference |= words[i] ^ anchor->words[i];
    return !difference;
}

/* `buffer` has room for NAME_BYTES. */
static __always_inline int is_anchor(struct cgroup *cgroup, __u64 root, char *buffer)
{
    long length = bpf_probe_read_kernel_str(buffer, NAME_BYTES, BPF_CORE_READ(cgroup, kn, name)) - 1;
    for (int i = 0; i < MOST_ANCHORS && anchors[i].length; i++) {
        if (anchors[i].hierarchy_number == root >> 32 && name_matches(buffer, length, &anchors[i]))
            return 1;
    }
    return 0;
}
