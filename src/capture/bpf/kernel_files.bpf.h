/* As kernel.bpf.h, for files and system calls. */
#pragma once

#include <linux/types.h>

#define FMODE_WRITE 0x2
#define PROT_EXEC 0x4
#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_IFLNK 0120000
#define MAP_ANONYMOUS 0x20
#define MAP_DENYWRITE 0x800
#define MNT_INTERNAL 0x4000
#define OPEN_FOR_EXEC 0x20
#define TS_COMPAT 0x2
#define PSR_MODE32_BIT 0x10
#define AT_FDCWD (-100)

enum {
    EPERM = 1,
    ENOENT = 2,
    ECHILD = 10,
    EACCES = 13,
    ENOTDIR = 20,
    ENOSPC = 28,
    ESTALE = 116,
    EDQUOT = 122,
    FIRST_RESTART = 512,
    MAX_ERRNO = 4095,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    __u32 hash, len;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};

struct file_system_type {
    const char *name;
};

struct super_block {
    __u32 s_dev;
    unsigned long s_magic;
    struct file_system_type *s_type;
};

struct vfsmount {
    struct dentry *mnt_root;
    struct super_block *mnt_sb;
    int mnt_flags;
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
    long long f_pos;
    const struct cred *f_cred;
};

struct filename {
    const char *name;
};

struct nameidata {
    struct filename *name;
    int dfd;
};

struct open_flags {
    int open_flag;
};

struct thread_info___x86 {
    __u32 status;
};

struct task_struct___files {
    struct thread_info___x86 thread_info;
    __u64 self_exec_id;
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
    unsigned long orig_ax, di, si, dx, r10, r8;
};

struct pt_regs___arm64 {
    __u64 regs[31], pstate, orig_x0;
    __s32 syscallno;
};

#pragma clang attribute pop
