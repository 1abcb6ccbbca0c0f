#include "capture/bpf/call_shapes.h"

#include <sys/syscall.h>

/* Newer than some C libraries, and the same on all processors. */
enum {
    NUMBER_OF_IO_URING_SETUP = 425,
    NUMBER_OF_OPENAT2 = 437,
    NUMBER_OF_FACCESSAT2 = 439,
    NUMBER_OF_FCHMODAT2 = 452,
};

#define ON_NAME                                                                                              \
    {                                                                                                        \
        KIND_METADATA, 0, 1                                                                                  \
    }
#define ON_NAME_AT                                                                                           \
    {                                                                                                        \
        KIND_METADATA, 1, 2                                                                                  \
    }
#define ON_DESCRIPTOR                                                                                        \
    {                                                                                                        \
        KIND_HELD, 1                                                                                         \
    }

static const struct call_shape known_shapes[CALL_NUMBERS] = {
    [SYS_read] = {KIND_READ, 1},
    [SYS_readv] = {KIND_READ, 1},
    [SYS_pread64] = {KIND_READ, 1, 0, 4},
    [SYS_preadv] = {KIND_READ, 1, 0, 4},
    [SYS_preadv2] = {KIND_READ, 1, 0, 4},
    [SYS_write] = {KIND_WRITE, 1},
    [SYS_writev] = {KIND_WRITE, 1},
    [SYS_pwrite64] = {KIND_WRITE, 1},
    [SYS_pwritev] = {KIND_WRITE, 1},
    [SYS_pwritev2] = {KIND_WRITE, 1},
    [SYS_copy_file_range] = {KIND_TRANSFER, 1, 3, 2},
    [SYS_splice] = {KIND_TRANSFER, 1, 3, 2},
    [SYS_sendfile] = {KIND_TRANSFER, 2, 1, 3},

    [SYS_openat] = {KIND_OPEN, 1, 2},
    [NUMBER_OF_OPENAT2] = {KIND_OPEN, 1, 2},
    [SYS_mmap] = {KIND_MAP},
    [SYS_execve] = {KIND_EXEC, 0, 1},
    [SYS_execveat] = {KIND_EXEC, 1, 2},
    [SYS_io_setup] = {KIND_QUEUE},
    [NUMBER_OF_IO_URING_SETUP] = {KIND_QUEUE},

    [SYS_newfstatat] = {KIND_STAT, 1, 2, 3},
    [SYS_statx] = {KIND_STATX, 1, 2, 5},
    [SYS_faccessat] = ON_NAME_AT,
    [NUMBER_OF_FACCESSAT2] = ON_NAME_AT,
    [SYS_readlinkat] = ON_NAME_AT,
    [SYS_unlinkat] = ON_NAME_AT,
    [SYS_renameat] = ON_NAME_AT,
    [SYS_renameat2] = ON_NAME_AT,
    [SYS_mkdirat] = ON_NAME_AT,
    [SYS_mknodat] = ON_NAME_AT,
    [SYS_linkat] = {KIND_METADATA, 3, 4},
    [SYS_symlinkat] = {KIND_METADATA, 2, 3},
    [SYS_fchmodat] = ON_NAME_AT,
    [NUMBER_OF_FCHMODAT2] = ON_NAME_AT,
    [SYS_fchownat] = ON_NAME_AT,
    [SYS_utimensat] = ON_NAME_AT,
    [SYS_truncate] = ON_NAME,
    [SYS_statfs] = ON_NAME,
    [SYS_getxattr] = ON_NAME,
    [SYS_lgetxattr] = ON_NAME,
    [SYS_setxattr] = ON_NAME,
    [SYS_lsetxattr] = ON_NAME,
    [SYS_listxattr] = ON_NAME,
    [SYS_llistxattr] = ON_NAME,
    [SYS_fstat] = ON_DESCRIPTOR,
    [SYS_getdents64] = ON_DESCRIPTOR,
    [SYS_fsync] = ON_DESCRIPTOR,
    [SYS_fdatasync] = ON_DESCRIPTOR,
    [SYS_fchmod] = ON_DESCRIPTOR,
    [SYS_fchown] = ON_DESCRIPTOR,
    [SYS_ftruncate] = ON_DESCRIPTOR,
    [SYS_fallocate] = ON_DESCRIPTOR,
    [SYS_flock] = ON_DESCRIPTOR,

#ifdef SYS_open /* arm64 has none of the older calls */
    [SYS_open] = {KIND_OPEN, 0, 1},
    [SYS_creat] = {KIND_OPEN, 0, 1},
    [SYS_stat] = {KIND_STAT, 0, 1, 2},
    [SYS_lstat] = {KIND_STAT, 0, 1, 2},
    [SYS_access] = ON_NAME,
    [SYS_readlink] = ON_NAME,
    [SYS_unlink] = ON_NAME,
    [SYS_rename] = ON_NAME,
    [SYS_mkdir] = ON_NAME,
    [SYS_rmdir] = ON_NAME,
    [SYS_mknod] = ON_NAME,
    [SYS_link] = {KIND_METADATA, 0, 2},
    [SYS_symlink] = {KIND_METADATA, 0, 2},
    [SYS_chmod] = ON_NAME,
    [SYS_chown] = ON_NAME,
    [SYS_lchown] = ON_NAME,
    [SYS_utime] = ON_NAME,
    [SYS_utimes] = ON_NAME,
    [SYS_getdents] = ON_DESCRIPTOR,
#endif
};

void call_shapes_fill(struct call_shape shapes[CALL_NUMBERS], gboolean counting)
{
    for (int number = 0; number < CALL_NUMBERS; number++) {
        int kind = known_shapes[number].kind;
        if (counting || kind == KIND_OPEN || kind == KIND_MAP)
            shapes[number] = known_shapes[number];
    }
}
