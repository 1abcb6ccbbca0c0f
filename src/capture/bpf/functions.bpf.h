/* Sees files at the kernel's own functions, which costs nothing on other calls and can tell how long one
 * took. Each hook takes time to attach and detach, so these are the fewest that see everything. The loader
 * checks how many arguments each function has; the result comes after them. */
#pragma once

#include "clocks.bpf.h"
#include "system_calls.bpf.h"

/* Takes the type from a pointer, so that all ways into a function look the same to the verifier. */
static __always_inline void *untyped(struct call *call, __u64 pointer)
{
    *(volatile __u64 *)call->arguments = pointer;
    return *(void *volatile *)call->arguments;
}

static __always_inline __s64 offset_at(__u64 address)
{
    __s64 offset = -1;
    if (address)
        read_kernel(&offset, sizeof offset, (void *)address);
    return offset;
}

static __always_inline struct text kernel_text(int directory, struct filename *name)
{
    return (struct text){directory, (__u64)BPF_CORE_READ(name, name), 1};
}

SEC("fentry/rw_verify_area")
int on_transfer_start(__u64 *arguments)
{
    return start_clock();
}

SEC("fentry/path_init")
int on_lookup_start(__u64 *arguments)
{
    return start_clock();
}

static __always_inline int end_read(__u64 file, __u64 offset_address, __s64 result)
{
    struct call *call = begin_timed_return(result);
    if (!call)
        return 0;
    if (is_counted(call))
        take_read(call, untyped(call, file), offset_at((__u64)untyped(call, offset_address)) - result);
    return end_call(call);
}

static __always_inline int end_change(struct call *call, __u64 file, int kind)
{
    if (!call)
        return 0;
    int counted = is_counted(call);
    if (counted || found_no_room(call))
        take_change(call, untyped(call, file), kind, counted);
    return end_call(call);
}

static __always_inline int end_transfer(struct call *call, struct file *from, __u64 offset_address,
                                        struct file *to)
{
    take_transfer(call, from, offset_at((__u64)untyped(call, offset_address)), to, is_counted(call));
    return end_call(call);
}

SEC("fexit/vfs_read")
int on_read(__u64 *arguments)
{
    return end_read(arguments[0], arguments[3], arguments[4]);
}

SEC("fexit/vfs_readv")
int on_readv(__u64 *arguments)
{
    return end_read(arguments[0], arguments[3], arguments[5]);
}

SEC("fexit/vfs_write")
int on_write(__u64 *arguments)
{
    return end_change(begin_timed_return(arguments[4]), arguments[0], KIND_WRITE);
}

SEC("fexit/vfs_writev")
int on_writev(__u64 *arguments)
{
    return end_change(begin_timed_return(arguments[5]), arguments[0], KIND_WRITE);
}

/* Here the offset has yet to be moved. */
SEC("fexit/vfs_copy_file_range")
int on_copy(__u64 *arguments)
{
    struct call *call = begin_timed_return(arguments[6]);
    if (!call)
        return 0;
    take_transfer(call, untyped(call, arguments[0]), arguments[1] + call->result, untyped(call, arguments[2]),
                  is_counted(call));
    return end_call(call);
}

SEC("fexit/do_sendfile")
int on_sendfile(__u64 *arguments)
{
    struct call *call = begin_timed_return(arguments[5]);
    return call ? end_transfer(call, file_of(arguments[1]), arguments[2], file_of(arguments[0])) : 0;
}

SEC("fexit/do_splice")
int on_splice(__u64 *arguments)
{
    struct call *call = begin_timed_return(arguments[6]);
    return call ? end_transfer(call, untyped(call, arguments[0]), arguments[1], untyped(call, arguments[2]))
                : 0;
}

SEC("fexit/do_filp_open")
int on_opened(__u64 *arguments)
{
    __u64 file = 0;
    struct open_flags *flags = (void *)arguments[2];
    bpf_probe_read_kernel(&file, sizeof file, &arguments[3]);
    struct call *call =
        flags->open_flag & OPEN_FOR_EXEC ? 0 : begin_timed_return(file >= (__u64)-MAX_ERRNO ? file : 0);
    if (!call)
        return 0;
    struct text text = kernel_text(arguments[0], (void *)arguments[1]);
    if (call->result == 0)
        take_open(call, (void *)file, text);
    else
        take_failed_open(call, text);
    return end_call(call);
}

/* A lookup that succeeds says where the name has led, through any links. `is_parent` says that it has stopped
 * at the directory. */
static __always_inline int end_lookup(int result, struct text text, struct path *path, int is_parent)
{
    struct call *call = begin_timed_return(result);
    if (!call)
        return 0;
    if (!is_counted(call))
        return end_call(call);
    struct dentry *entry = BPF_CORE_READ(path, dentry);
    struct inode *inode = BPF_CORE_READ(entry, d_inode);
    int type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    char first = 0;
    read_kernel(&first, sizeof first, (void *)text.address);
    if (result < 0) {
        if (aim_at_named(call, text))
            count_call(call->slot, KIND_METADATA);
    } else if (type == S_IFREG || type == S_IFDIR || type == S_IFLNK) {
        aim_at(call, BPF_CORE_READ(path, mnt), entry, inode, type == S_IFDIR);
        if (first && !is_parent)
            aim_at_directory(call);
        count_call(call->slot, KIND_METADATA);
    }
    return end_call(call);
}

/* stat, access, readlink, chmod, chown, utimes, truncate, statfs, chdir and extended attributes. */
SEC("fexit/filename_lookup")
int on_lookup(__u64 *arguments)
{
    return end_lookup(arguments[5], kernel_text(arguments[0], (void *)arguments[1]), (void *)arguments[3], 0);
}

/* unlink, rename, mkdir, rmdir, link, symlink and mknod. Two errors make the kernel try again. */
SEC("fexit/path_parentat")
int on_parent_lookup(__u64 *arguments)
{
    struct nameidata *lookup = (void *)arguments[0];
    int result = arguments[3];
    if (result == -ECHILD || result == -ESTALE)
        return 0;
    return end_lookup(result, kernel_text(lookup->dfd, lookup->name), (void *)arguments[2], 1);
}

SEC("fexit/vfs_fstat")
int on_fstat(__u64 *arguments)
{
    struct call *call = begin_return((int)arguments[2]);
    return end_change(call, call ? (__u64)file_of(arguments[0]) : 0, KIND_METADATA);
}

SEC("fexit/iterate_dir")
int on_listing(__u64 *arguments)
{
    return end_change(begin_return((int)arguments[2]), arguments[0], KIND_METADATA);
}

SEC("fexit/vfs_fsync_range")
int on_sync(__u64 *arguments)
{
    return end_change(begin_return((int)arguments[4]), arguments[0], KIND_METADATA);
}

/* The kernel's own mappings come before the exec is reported, while the process has no code yet. */
SEC("fentry/security_mmap_file")
int on_mmap(__u64 *arguments)
{
    struct call *call = arguments[0] && mapping_matters(arguments[1], arguments[2]) ? begin_return(0) : 0;
    if (!call)
        return 0;
    if (BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm, end_code))
        take_mapping(call, untyped(call, arguments[0]), arguments[1]);
    return end_call(call);
}

/* In place of on_opened, where files are not counted. */
SEC("fentry/security_file_open")
int on_open(__u64 *arguments)
{
    struct call *call = begin_return(0);
    if (!call)
        return 0;
    note_open((void *)bpf_get_current_task(), call->group, (void *)arguments[0]);
    return end_call(call);
}

/* The loader aims these at the system calls' own functions, whose names depend on the processor. */
static __always_inline int end_exec(__u64 *arguments, int has_directory)
{
    struct call *call = (long)arguments[1] < 0 ? begin_return(arguments[1]) : 0;
    if (!call)
        return 0;
    __u64 *given = call->arguments;
    read_arguments(given, (void *)arguments[0]);
    take_failed_exec(call,
                     (struct text){has_directory ? (int)given[1] : AT_FDCWD, given[1 + has_directory], 0});
    return end_call(call);
}

SEC("fexit/sys_execve")
int on_execve(__u64 *arguments)
{
    return end_exec(arguments, 0);
}

SEC("fexit/sys_execveat")
int on_execveat(__u64 *arguments)
{
    return end_exec(arguments, 1);
}

static __always_inline int note_queue(void)
{
    struct call *call = begin_return(0);
    if (!call)
        return 0;
    ADD_TO_LEDGER(call, queues, 1);
    return end_call(call);
}

SEC("fentry/sys_io_setup")
int on_io_setup(__u64 *arguments)
{
    return note_queue();
}

SEC("tp_btf/io_uring_create")
int on_io_uring(__u64 *arguments)
{
    return note_queue();
}
