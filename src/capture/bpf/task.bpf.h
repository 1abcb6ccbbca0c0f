/* Reads a member of a group into a message. */
#pragma once

#include "groups.bpf.h"
#include "process_messages.h"

#define MOST_PATH_STEPS 64

static __always_inline void fill_head(struct head *head, enum message_type type, __u64 group)
{
    *head = (struct head){.type = type, .group = group, .time_ns = bpf_ktime_get_boot_ns()};
}

/* Returns 0 for a task outside the agent's pid namespace. */
static __always_inline int fill_identity(struct identity *identity, enum message_type type, __u64 group,
                                         struct task_struct *task)
{
    fill_head(&identity->head, type, group);
    identity->process = process_id(BPF_CORE_READ(task, group_leader));
    identity->parent = process_id(BPF_CORE_READ(task, real_parent, group_leader));
    identity->uid = BPF_CORE_READ(task, real_cred, uid.val);
    return identity->process != 0;
}

static __always_inline __s64 resident_pages(struct mm_struct *mm, int counter)
{
    __s64 pages = 0;
    struct mm_struct___before_6_2 *old = (void *)mm;
    if (bpf_core_field_exists(old->rss_stat)) {
        read_kernel(&pages, sizeof pages, (long *)__builtin_preserve_access_index(&old->rss_stat) + counter);
    } else {
        void *counters = (void *)mm + bpf_core_field_offset(struct mm_struct, rss_stat);
        struct percpu_counter *one = counters + counter * bpf_core_type_size(struct percpu_counter);
        pages = BPF_CORE_READ(one, count);
    }
    return pages;
}

/* A thread has `delays` only if delay accounting was on when it began. */
static __always_inline void fill_delays(struct thread_delays *delays, struct task_struct *task)
{
    *delays = (struct thread_delays){task->min_flt, task->maj_flt, -1, -1};
    if (bpf_core_field_exists(task->sched_info.run_delay) && task->sched_info.pcount)
        delays->cpu_wait_ns = task->sched_info.run_delay;
    if (bpf_core_field_exists(task->delays) && task->delays)
        delays->io_wait_ns = BPF_CORE_READ(task, delays, blkio_delay);
}

static __always_inline __s64 last_processor(struct task_struct *task)
{
    struct task_struct___before_5_16 *old = (void *)task;
    if (bpf_core_field_exists(old->cpu))
        return BPF_CORE_READ(old, cpu);
    if (bpf_core_field_exists(task->thread_info.cpu))
        return BPF_CORE_READ(task, thread_info.cpu);
    return -1;
}

/* All but the identity, which comes first. `task` must be a hook's own argument, whose fields the verifier
 * lets it load without a call. */
static __noinline int fill_thread(struct thread_message *message, struct task_struct *task)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    __u32 flags = 0;
    if (BPF_CORE_READ(leader, flags) & PF_FORKNOEXEC)
        flags |= FLAG_FORKED;
    if (BPF_CORE_READ(task, flags) & PF_EXITING)
        flags |= FLAG_EXITING;
    message->key = process_key(leader);
    message->released_cpu_ns = BPF_CORE_READ(signal, sum_sched_runtime);
    message->thread_cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime);
    message->lifetime_peak_pages = BPF_CORE_READ(signal, maxrss);
    if (bpf_core_field_exists(task->ioac.rchar) && bpf_core_field_exists(task->ioac.read_bytes)) {
        flags |= FLAG_HAS_IO;
        message->io.all_read_bytes = task->ioac.rchar;
        message->io.all_write_bytes = task->ioac.wchar;
        message->io.block_read_bytes = task->ioac.read_bytes;
        message->io.block_write_bytes = task->ioac.write_bytes;
    }
    fill_delays(&message->delays, task);
    if (mm) {
        flags |= FLAG_HAS_MEMORY;
        __u64 end_code = BPF_CORE_READ(mm, end_code);
        message->image = end_code ? end_code ^ BPF_CORE_READ(mm, start_stack) : 0;
        message->anonymous_pages = resident_pages(mm, MM_ANONPAGES);
        message->shared_pages = resident_pages(mm, MM_SHMEMPAGES);
        message->file_pages = resident_pages(mm, MM_FILEPAGES);
        message->peak_pages = BPF_CORE_READ(mm, hiwater_rss);
    }
    message->identity.head.flags |= flags;
    return 0;
}

#define PATH_WAS_CUT (1 << 16)

/* Writes the names from the last up to the root of the mount namespace, in fewer than PATH_BYTES, and returns
 * their size. `out` has room for PATH_BYTES + NAME_BYTES + 4. */
static __noinline __u64 write_path(char *out, struct vfsmount *vfsmount, struct dentry *dentry)
{
    struct mount *mount = (void *)vfsmount - bpf_core_field_offset(struct mount, mnt);
    struct dentry *root = BPF_CORE_READ(mount, mnt.mnt_root);
    /* In memory that the verifier does not follow, so that it need not try every sum of lengths. */
    volatile __u32 *size = (__u32 *)(out + PATH_BYTES + NAME_BYTES);
    *size = 0;
    for (int i = 0; i < MOST_PATH_STEPS; i++) {
        if (dentry == root) {
            struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
            if (parent == mount)
                return *size;
            dentry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = parent;
            root = BPF_CORE_READ(mount, mnt.mnt_root);
            continue;
        }
        long length = bpf_probe_read_kernel_str(out + (*size & (PATH_BYTES - 1)), NAME_BYTES,
                                                BPF_CORE_READ(dentry, d_name.name));
        if (length <= 0 || *size + length >= PATH_BYTES)
            break;
        *size += length;
        struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
        if (parent == dentry)
            return *size;
        dentry = parent;
    }
    return *size | PATH_WAS_CUT;
}
