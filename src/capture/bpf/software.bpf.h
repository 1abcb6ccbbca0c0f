/* What says which software runs: environments, libraries and packages' files. Each is sent once, not at every
 * run. */
#pragma once

#include "ring.bpf.h"
#include "task.bpf.h"

/* Set by the loader. */
const volatile struct ending endings[MOST_ENDINGS];
const volatile __u32 mount_namespace;
__u32 watching_files;

struct seen_key {
    __u64 group;
    __u64 executable;
    __u64 subject;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct seen_key);
    __type(value, __u8);
} seen SEC(".maps");

/* One for each type of message, since one file hook can interrupt the other. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __type(value, char[sizeof(struct file_message) + PATH_BYTES + NAME_BYTES + sizeof(__u64)]);
} file_scratches SEC(".maps");

static __always_inline __u64 mix(__u64 a, __u64 b)
{
    return (a ^ a >> 29) * 0x9e3779b97f4a7c15ULL + b;
}

/* The entry tells hard links apart, and the inode tells when an entry's memory is used again. */
static __always_inline __u64 file_key(struct file *file)
{
    return mix((__u64)BPF_CORE_READ(file, f_path.dentry), BPF_CORE_READ(file, f_inode, i_ino));
}

static __always_inline int remember(const struct seen_key *key)
{
    __u8 yes = 1;
    bpf_map_update_elem(&seen, key, &yes, BPF_ANY);
    return 0;
}

static __noinline int fill_stamp(struct stamp *stamp, struct inode *inode)
{
    struct inode___before_6_11 *older = (void *)inode;
    struct inode___before_6_7 *oldest = (void *)inode;
    const __s64 second = 1000000000;
    stamp->inode = BPF_CORE_READ(inode, i_ino);
    stamp->size = BPF_CORE_READ(inode, i_size);
    if (bpf_core_field_exists(inode->i_mtime_sec))
        stamp->modified_ns = BPF_CORE_READ(inode, i_mtime_sec) * second + BPF_CORE_READ(inode, i_mtime_nsec);
    else if (bpf_core_field_exists(older->__i_mtime))
        stamp->modified_ns =
            BPF_CORE_READ(older, __i_mtime.tv_sec) * second + BPF_CORE_READ(older, __i_mtime.tv_nsec);
    else
        stamp->modified_ns =
            BPF_CORE_READ(oldest, i_mtime.tv_sec) * second + BPF_CORE_READ(oldest, i_mtime.tv_nsec);
    return 0;
}

static __noinline int fill_credentials(struct environment_message *message, struct task_struct *task)
{
    struct group_info *groups = BPF_CORE_READ(task, real_cred, group_info);
    __u64 count = (__u32)BPF_CORE_READ(groups, ngroups);
    barrier_var(count);
    if (count > GROUP_IDS)
        count = GROUP_IDS;
    message->gid = BPF_CORE_READ(task, real_cred, gid.val);
    message->mount_namespace = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
    message->group_count = count;
    bpf_probe_read_kernel(message->groups, count * sizeof(__u32),
                          (void *)groups + bpf_core_field_offset(struct group_info, gid));
    return 0;
}

/* The size of a reservation must be a constant. Another mount namespace can be entered only while one of its
 * processes lives, so that is urgent. */
static __always_inline int send_environment_within(__u64 room, const struct identity *identity,
                                                   struct task_struct *task, void *start, __u64 size)
{
    struct environment_message *message = bpf_ringbuf_reserve(&ring, sizeof *message + room, 0);
    if (!message)
        return 0;
    message->identity = *identity;
    message->identity.head.type = MESSAGE_ENVIRONMENT;
    message->identity.head.flags = size > room ? FLAG_CUT : 0;
    fill_credentials(message, task);
    barrier_var(size);
    if (size > room)
        size = room;
    message->size = size;
    if (bpf_probe_read_user(message->data, size, start))
        bpf_ringbuf_discard(message, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_submit(message, wakeup(endings[0].mask && message->mount_namespace != mount_namespace));
    return 0;
}

/* By the names that compilers call: ld, ld.gold and so on. */
static __always_inline int is_linker(void)
{
    char name[4] = {0};
    bpf_get_current_comm(name, sizeof name);
    return name[0] == 'l' && name[1] == 'd' && (name[2] == '.' || !name[2]);
}

/* Copying every environment would double the cost of the hooks. Its size stands in for its content, since
 * loading a module changes that. A link's record needs its very own. */
static __always_inline int send_new_environment(const struct identity *identity, const struct stamp *stamp,
                                                struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    void *start = (void *)BPF_CORE_READ(mm, env_start);
    __u64 size = BPF_CORE_READ(mm, env_end) - (__u64)start;
    struct seen_key key = {identity->head.group, file_key(BPF_CORE_READ(mm, exe_file)),
                           mix(mix(size, stamp->modified_ns), BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum))};
    if ((bpf_map_lookup_elem(&seen, &key) && !is_linker()) || ring_is_half_full())
        return 0;
    remember(&key);
    if (size <= ENVIRONMENT_BYTES / 64)
        return send_environment_within(ENVIRONMENT_BYTES / 64, identity, task, start, size);
    if (size <= ENVIRONMENT_BYTES / 16)
        return send_environment_within(ENVIRONMENT_BYTES / 16, identity, task, start, size);
    if (size <= ENVIRONMENT_BYTES / 4)
        return send_environment_within(ENVIRONMENT_BYTES / 4, identity, task, start, size);
    return send_environment_within(ENVIRONMENT_BYTES, identity, task, start, size);
}

/* A file without links is a program's own generated code. */
static __noinline int send_new_file(struct task_struct *task, __u64 group, struct file *file, __u32 type)
{
    struct seen_key key = {group, file_key(BPF_CORE_READ(task, mm, exe_file)), mix(file_key(file), type)};
    if (bpf_map_lookup_elem(&seen, &key))
        return 0;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u32 slot = type == MESSAGE_LIBRARY;
    struct file_message *message = bpf_map_lookup_elem(&file_scratches, &slot);
    if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFREG || !BPF_CORE_READ(inode, i_nlink) || !message ||
        !fill_identity(&message->identity, type, group, task))
        return 0;
    if (ring_is_half_full())
        return count_loss(group);
    remember(&key);
    fill_stamp(&message->stamp, inode);
    __u64 size =
        write_path(message->path, BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(file, f_path.dentry));
    if (size & PATH_WAS_CUT)
        return count_loss(group);
    size &= PATH_BYTES - 1;
    message->path_size = size;
    return send(&message->identity.head, sizeof *message + size, 0);
}

static __always_inline int note_library(struct task_struct *task, __u64 group, struct file *file)
{
    return send_new_file(task, group, file, MESSAGE_LIBRARY);
}

static __noinline int has_watched_ending(struct dentry *entry)
{
    __u64 length = BPF_CORE_READ(entry, d_name.len), size = length, tail = 0;
    barrier_var(size);
    if (size > sizeof tail)
        size = sizeof tail;
    bpf_probe_read_kernel(&tail, size, BPF_CORE_READ(entry, d_name.name) + length - size);
    tail <<= 8 * (sizeof tail - size) & 63;
    for (int i = 0; i < MOST_ENDINGS && endings[i].mask; i++) {
        if ((tail & endings[i].mask) == endings[i].bytes)
            return 1;
    }
    return 0;
}

static __always_inline int note_open(struct task_struct *task, __u64 group, struct file *file)
{
    if (!has_watched_ending(BPF_CORE_READ(file, f_path.dentry)) || BPF_CORE_READ(file, f_mode) & FMODE_WRITE)
        return 0;
    return send_new_file(task, group, file, MESSAGE_OPEN);
}

static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = 0;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

struct file_call {
    int descriptor; /* negative for a call that neither opens a file nor maps one as code */
    int maps_code;
};

/* The numbers are those of open, openat, openat2 and mmap. */
static __always_inline struct file_call read_file_call(void *registers, long result)
{
    struct pt_regs___x86 *x86 = registers;
    struct pt_regs___arm64 *arm64 = registers;
    if (bpf_core_field_exists(x86->orig_ax)) {
        unsigned long number = x86->orig_ax;
        if (number == 2 || number == 257 || number == 437)
            return (struct file_call){result, 0};
        if (number == 9 && x86->dx & PROT_EXEC)
            return (struct file_call){x86->r8, 1};
    } else {
        int number = arm64->syscallno;
        if (number == 56 || number == 437)
            return (struct file_call){result, 0};
        if (number == 222 && arm64->regs[2] & PROT_EXEC)
            return (struct file_call){arm64->regs[4], 1};
    }
    return (struct file_call){-1, 0};
}
