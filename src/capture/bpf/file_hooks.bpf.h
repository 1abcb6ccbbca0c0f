/* The hooks on files. */
#pragma once

#include "software.bpf.h"

/* The two ways to see files. fentry costs nothing on other calls, but some kernels refuse it. */
SEC("fentry/security_file_open")
int on_open(__u64 *arguments)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    __u64 group = group_of(task);
    return group ? note_open(task, group, (void *)arguments[0]) : 0;
}

/* The kernel's own mappings come before the exec is reported, while the process has no code yet. */
SEC("fentry/security_mmap_file")
int on_mmap(__u64 *arguments)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    __u64 group = arguments[0] && arguments[1] & PROT_EXEC ? group_of(task) : 0;
    return group && BPF_CORE_READ(task, mm, end_code) ? note_library(task, group, (void *)arguments[0]) : 0;
}

/* This runs at the end of every system call on the node. */
SEC("tp_btf/sys_exit")
int on_call(__u64 *arguments)
{
    long result = arguments[1];
    struct file_call call = read_file_call((void *)arguments[0], result);
    if (call.descriptor < 0 || result < 0)
        return 0;
    struct task_struct *task = (void *)bpf_get_current_task();
    __u64 group = group_of(task);
    struct file *file = group ? file_of(task, call.descriptor) : 0;
    if (!file)
        return 0;
    return call.maps_code ? note_library(task, group, file) : note_open(task, group, file);
}
