/* The kernel's fields that the hooks read. The loader finds their offsets, so the build needs no kernel. */
#pragma once

#include <linux/types.h>

#include <linux/bpf.h>

#include "loads.bpf.h"

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define SIGNAL_GROUP_EXIT 0x4

enum {
    MM_FILEPAGES = 0,
    MM_ANONPAGES = 1,
    MM_SHMEMPAGES = 3,
    MM_COUNTERS = 4
};
enum cgroup_subsys_id {
    cpuset_cgrp_id,
    cpuacct_cgrp_id,
    memory_cgrp_id,
    freezer_cgrp_id
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

struct kernfs_node {
    const char *name;
    __u64 id;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};

struct percpu_counter {
    __s64 count;
};

struct mm_struct {
    unsigned long hiwater_rss, total_vm, end_code, start_stack, arg_start, arg_end, env_start, env_end;
    struct file *exe_file;
    struct percpu_counter rss_stat[MM_COUNTERS];
};

struct mm_rss_stat {
    int unread;
};

struct mm_struct___before_6_2 {
    struct mm_rss_stat rss_stat; /* an array of longs */
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mnt_namespace {
    struct ns_common ns;
};

struct nsproxy {
    struct mnt_namespace *mnt_ns;
};

struct group_info {
    int ngroups;
    kgid_t gid[1];
};

struct cred {
    kuid_t uid, euid;
    kgid_t gid;
    struct group_info *group_info;
};

struct signal_struct {
    atomic_t live;
    int group_exit_code;
    unsigned int flags;
    unsigned long maxrss;
    unsigned long long sum_sched_runtime;
    struct mm_struct *oom_mm;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct task_io_accounting {
    __u64 rchar, wchar, read_bytes, write_bytes;
};

struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay;
};

struct task_delay_info {
    __u64 blkio_delay;
};

struct thread_info {
    __u32 cpu;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int flags;
    int pid, tgid, exit_code;
    __u64 start_time, start_boottime;
    struct sched_entity se;
    struct sched_info sched_info;
    struct task_delay_info *delays;
    unsigned long min_flt, maj_flt;
    struct task_io_accounting ioac;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    const struct cred *real_cred;
    char comm[16];
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct nsproxy *nsproxy;
    struct signal_struct *signal;
    struct css_set *cgroups;
};

struct task_struct___before_5_16 {
    unsigned int cpu;
};

struct task_struct___before_5_5 {
    __u64 real_start_time;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

/* Its layout is part of the kernel's ABI. */
struct siginfo_start {
    int signo, error, code;
};
