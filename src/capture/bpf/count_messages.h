/* What the hooks that count calls on files share with their reader. */
#pragma once

#include "messages.h"

enum {
    MOST_NAMED = 32768, /* files and directories, over all jobs */
    MOST_LEDGERS = 8192,
    FIRST_NAME_LIMIT = 1024,
    SPARE_DIRECTORIES = 64,  /* that a job may name beyond its limit */
    MOST_MOUNTS_A_JOB = 256, /* a user can make any number, in a namespace */
    FILE_SAMPLING = 64,      /* where files are sampled, one call in so many counts for its file */
    MOST_SAMPLED_DEVICES = 4,
    TEXT_BYTES = 512,
    FAILURE_BYTES = 768,
    MOUNT_PATH_BYTES = 128,
    FILE_SYSTEM_BYTES = 16,
    CALL_NUMBERS = 512,
};

/* In the order of FileUse, but with nanoseconds. */
enum figure {
    READ_BYTES,
    WRITE_BYTES,
    READS,
    WRITES,
    OPENS,
    METADATA_CALLS,
    MAPPINGS,
    RANDOM_READS,
    READS_UNDER_4K,
    READS_UNDER_64K,
    READS_UNDER_1M,
    READS_FROM_1M,
    NO_SPACE,
    OVER_QUOTA,
    DENIED,
    NOT_FOUND,
    IO_NS,
    FIGURES
};

/* An account is the group that a job's groups count under. The reader retires a whole generation at once, and
 * deletes its entries only when no hook can still be adding to them. */
struct count_key {
    __u64 account;
    __u64 generation; /* 0 for a mount */
    __u64 subject;    /* a hash, or a mount's device */
};

struct counts {
    __u64 figures[FIGURES];
    __u64 unnamed_calls; /* that found no room for an entry of their own */
    union {
        struct stamp stamp; /* a file's, from its first read or mapping */
        char file_system[FILE_SYSTEM_BYTES];
    };
};

/* How to count for an account. Only the reader writes it. */
struct plan {
    __u64 generation;
    __u64 name_limit;         /* for the ledger's `names` */
    __u64 sampled_name_limit; /* lower, so that a sample leaves room for the files of quiet mounts */
    __u32 sampled_devices[MOST_SAMPLED_DEVICES]; /* whose files are sampled; 0 for none */
    __u32 sample_everywhere;
    __u32 slice_mask; /* a power of two less one: it counts during one slice of time in that many */
};

/* What counting has cost an account, and what it has left out. Only the hooks write it. */
struct ledger {
    __u64 calls; /* this and the next are scaled up from a sample */
    __u64 hook_ns;
    __u64 names;
    __u64 mounts;
    __u64 missed_calls;
    __u64 foreign_calls;  /* 32-bit ones */
    __u64 queues;         /* for asynchronous I/O */
    __s64 failure_places; /* that its live processes hold */
};

enum name_flag {
    NAME_OF_DIRECTORY = 1 << 0,
    NAME_IS_SAMPLED = 1 << 1,
};

/* Sent once for each entry. After it come what the process wrote, if that is how the file is known, and then
 * the path that this is relative to, as in an exec_message. */
struct name_message {
    struct head head;
    struct count_key key;
    char file_system[FILE_SYSTEM_BYTES];
    __u32 device, text_size, base_size, unused;
};

/* As FailedCall. */
enum failed_call {
    FAILED_EXEC,
    FAILED_OPEN,
    FAILED_WRITE,
};

/* `data` is as what follows a name_message. */
struct failure_message {
    struct identity identity;
    __u64 subject, count;
    __u32 call, error, text_size, base_size;
    char data[FAILURE_BYTES];
};

/* A mount's path and a slash, or else a NUL and its device. */
struct mount_key {
    __u32 bits;
    char text[MOUNT_PATH_BYTES];
};

struct mount_value {
    __u32 device; /* in the kernel's encoding */
    __u32 pseudo;
};

enum call_kind {
    KIND_NONE,
    KIND_READ, /* extra: the offset */
    KIND_WRITE,
    KIND_TRANSFER, /* text: the descriptor written to; extra: the address of the offset read from */
    KIND_OPEN,
    KIND_METADATA,
    KIND_STAT, /* extra: where the answer goes */
    KIND_STATX,
    KIND_HELD, /* metadata, of a file that is open */
    KIND_MAP,
    KIND_EXEC,
    KIND_QUEUE,
};

/* What a system call does, and which of its arguments say to what, from 1. 0 is none. */
struct call_shape {
    __u8 kind, descriptor, text, extra;
};
