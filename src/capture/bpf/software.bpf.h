/* What says which software runs: environments, libraries and packages' files. Each is sent once, not at every
 * run. */
#pragma once

#include "ring.bpf.h"
#include "task.bpf.h"

/* Set by the loader. */
const volatile struct ending endings[MOST_ENDINGS];
const volatile __u32 mount_namespace;
__u32 watching_files;
__u32 epoch; /* raised to have everything sent again */

#define MOST_HASHED_VARIANTS 32
#define PIECE_BYTES (ARGUMENT_BYTES / 2)
#define MOST_HASHED_BYTES (8 * PIECE_BYTES)
#define BLOCK_WORDS 32

const volatile __u64 zeros[BLOCK_WORDS];

struct seen_key {
    __u64 group;
    __u64 runner;
    __u64 subject;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct seen_key);
    __type(value, __u32);
} seen SEC(".maps");

/* One for each type of message, since one file hook can interrupt the other. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 3);
    __type(key, __u32);
    __type(value, char[sizeof(struct file_message) + PATH_BYTES + NAME_BYTES + sizeof(__u64)]);
} file_scratches SEC(".maps");

static __always_inline __u64 mix(__u64 a, __u64 b)
{
    return (a ^ a >> 29) * 0x9e3779b97f4a7c15ULL + b;
}

/* The entry tells hard links apart, its name and parent tell a rename, and the inode tells when an entry's
 * memory is used again. */
static __noinline __u64 file_key(struct file *file)
{
    struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    __u64 place = mix((__u64)BPF_CORE_READ(entry, d_parent), BPF_CORE_READ(entry, d_name.hash));
    return mix(mix((__u64)entry, place), BPF_CORE_READ(file, f_inode, i_ino));
}

static __always_inline __u32 mount_namespace_of(struct task_struct *task)
{
    return BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
}

/* The reader may pass over one user's processes, and a path is another file in another namespace. */
static __noinline __u64 runner_key(struct task_struct *task)
{
    __u64 who = (__u64)mount_namespace_of(task) << 32 | (__u32)bpf_get_current_uid_gid();
    return mix(mix(file_key(BPF_CORE_READ(task, mm, exe_file)), who), epoch);
}

static __always_inline int remember(const struct seen_key *key, __u32 count)
{
    bpf_map_update_elem(&seen, key, &count, BPF_ANY);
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
    message->mount_namespace = mount_namespace_of(task);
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

/* Has room for two pieces and one block, or is null. */
static __u64 *piece_buffer(void);

/* Global, so that the verifier checks its loop once and not for each piece. */
__noinline __u64 hash_piece(__u64 start, __u64 size)
{
    __u64 hash = 0, *buffer = piece_buffer();
    if (!buffer)
        return 0;
    if (size > PIECE_BYTES)
        size = PIECE_BYTES;
    /* Through memory, so that the verifier forgets what it has inferred along branches that cannot be taken.
     */
    *buffer = size;
    size = *(volatile __u64 *)buffer & (2 * PIECE_BYTES - 1);
    bpf_probe_read_user(buffer, size, (void *)start);
    bpf_probe_read_kernel((char *)buffer + size, sizeof zeros, (void *)zeros);
    for (__u64 at = 0; at < PIECE_BYTES / sizeof *buffer && at * sizeof *buffer < size; at += BLOCK_WORDS) {
        __u64 sum = 0;
#pragma unroll
        for (int i = 0; i < BLOCK_WORDS; i++)
            sum += buffer[at + i];
        hash = mix(hash, sum);
    }
    return hash;
}

static __always_inline __u64 environment_room(__u64 size)
{
    if (size <= ENVIRONMENT_BYTES / 16)
        return size <= ENVIRONMENT_BYTES / 64 ? ENVIRONMENT_BYTES / 64 : ENVIRONMENT_BYTES / 16;
    return size <= ENVIRONMENT_BYTES / 4 ? ENVIRONMENT_BYTES / 4 : ENVIRONMENT_BYTES;
}

/* Sending every environment would double the cost of the hooks, so a hash tells the new ones. A program whose
 * environment differs at every run is soon told by the size alone. A link's record needs its very own. */
static __always_inline int environment_is_new(__u64 group, const struct stamp *stamp,
                                              struct task_struct *task, void *start, __u64 size)
{
    struct seen_key key = {group, mix(runner_key(task), stamp->modified_ns), 0};
    __u32 *sent = bpf_map_lookup_elem(&seen, &key), count = sent ? *sent : 0;
    __u64 hashed = endings[0].mask && count < MOST_HASHED_VARIANTS ? size : 0;
    key.subject = mix(size, 1);
    for (__u64 at = 0; at < MOST_HASHED_BYTES && at < hashed; at += PIECE_BYTES)
        key.subject = mix(key.subject, hash_piece((__u64)start + at, hashed - at));
    if (bpf_map_lookup_elem(&seen, &key) && !is_linker())
        return 0;
    if (!ring_admits(group, environment_room(size), LIMIT_OF_DETAILS))
        return count_loss(group);
    remember(&key, 1);
    key.subject = 0;
    remember(&key, count + 1);
    return 1;
}

static __always_inline int send_new_environment(const struct identity *identity, const struct stamp *stamp,
                                                struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    void *start = (void *)BPF_CORE_READ(mm, env_start);
    __u64 size = BPF_CORE_READ(mm, env_end) - (__u64)start;
    if (!environment_is_new(identity->head.group, stamp, task, start, size))
        return 0;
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
    struct seen_key key = {group, runner_key(task), mix(file_key(file), type)};
    if (bpf_map_lookup_elem(&seen, &key))
        return 0;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u32 slot = type - MESSAGE_LIBRARY;
    struct file_message *message = bpf_map_lookup_elem(&file_scratches, &slot);
    if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFREG || !BPF_CORE_READ(inode, i_nlink) || !message ||
        !fill_identity(&message->identity, type, group, task))
        return 0;
    if (!ring_admits(group, 0, LIMIT_OF_DETAILS))
        return count_loss(group);
    remember(&key, 1);
    fill_stamp(&message->stamp, inode);
    message->mount_namespace = mount_namespace_of(task);
    __u64 size =
        write_path(message->path, BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(file, f_path.dentry));
    if (size & PATH_WAS_CUT)
        message->identity.head.flags = FLAG_CUT;
    size &= PATH_BYTES - 1;
    message->path_size = size;
    return send(&message->identity.head, sizeof *message + size, 0);
}

static __always_inline int note_library(struct task_struct *task, __u64 group, struct file *file)
{
    return send_new_file(task, group, file, MESSAGE_LIBRARY);
}

static __always_inline int has_watched_ending(struct dentry *entry)
{
    __u64 length = BPF_CORE_READ(entry, d_name.len), tail = 0;
    /* A short name lies within its entry, so what comes before it can be read too. */
    read_kernel(&tail, sizeof tail, BPF_CORE_READ(entry, d_name.name) + length - sizeof tail);
    if (length < sizeof tail)
        tail &= ~(~0ULL >> 8 * length);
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
