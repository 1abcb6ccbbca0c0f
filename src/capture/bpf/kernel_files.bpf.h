/* As kernel.bpf.h, for files and system calls. */
#pragma once

#include <linux/types.h>

#define FMODE_WRITE 0x2
#define PROT_EXEC 0x4
#define S_IFMT 0170000
#define S_IFREG 0100000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    __u32 hash, len;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned short i_mode;
    unsigned int i_nlink;
    unsigned long i_ino;
    long long i_size;
    __s64 i_mtime_sec;
    __u32 i_mtime_nsec;
};

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
};

struct inode___before_6_11 {
    struct timespec64 __i_mtime;
};

struct inode___before_6_7 {
    struct timespec64 i_mtime;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_mode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct fs_struct {
    struct path pwd;
};

struct pt_regs___x86 {
    unsigned long orig_ax, dx, r8;
};

struct pt_regs___arm64 {
    __u64 regs[31];
    __s32 syscallno;
};

#pragma clang attribute pop
