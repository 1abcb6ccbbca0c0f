/* What the kernel side and the user side share. */
#pragma once

#include <linux/types.h>

enum {
    RING_BYTES = 4 << 20,
    PATH_BYTES = 4096,
    NAME_BYTES = 256,
    CGROUP_PATH_BYTES = 1024,
    ARGUMENT_BYTES = 16 << 10,
    ENVIRONMENT_BYTES = 512 << 10,
    MOST_ANCHORS = 32,
    MOST_LAUNCHER_RULES = 8,
    MOST_DESCENDANTS = 32768,
    ANCHOR_BYTES = 64,
    MOST_ENDINGS = 20,
    MOST_KEEPERS = 8,
    GROUP_IDS = 256,
    HIERARCHIES = 5, /* in the order of CgroupHierarchy */
};

#define LAUNCHED_KEY (~0ULL)
#define LINEAGE_BIT (1ULL << 62) /* with a launcher's ProcessId, the key of its group */

struct anchor {
    union {
        char text[ANCHOR_BYTES];
        __u64 words[ANCHOR_BYTES / 8];
    };
    __u32 length; /* 0 ends the table */
    __u32 hierarchy_number;
    __u32 at_start; /* the text must begin the name */
    __u32 at_end;
};

struct launcher_rule {
    struct anchor program, parent;
};

enum role {
    ROLE_LAUNCHER = 1,
    ROLE_HELPER, /* its child, before an exec */
    ROLE_JOB,
};

struct descendant {
    __u64 group;
    __u64 role;
};

/* The last 8 bytes of a name as a little-endian number, and which of them count. A mask of 0 ends the table.
 */
struct ending {
    __u64 bytes;
    __u64 mask;
};

/* The value in the map of groups. A cgroup's key is its hierarchy's number above its inode's. */
struct group {
    __u64 lost;                  /* messages that found no room */
    __u64 removed_ns;            /* the entry outlasts its cgroup, for the last processes' sake */
    __u64 depth;                 /* below the agent's root */
    __u64 turn_ends, turn_bytes; /* a job's use of its share of a crowded ring */
};

enum message_type {
    MESSAGE_CGROUP_ADDED,
    MESSAGE_CGROUP_REMOVED,
    MESSAGE_FORK,
    MESSAGE_EXEC,
    MESSAGE_ENVIRONMENT,
    MESSAGE_LIBRARY,
    MESSAGE_OPEN,
    MESSAGE_ERROR_FILE,
    MESSAGE_MOVE,
    MESSAGE_THREAD, /* from the iterator */
    MESSAGE_THREAD_EXIT,
    MESSAGE_FREE,
    MESSAGE_NAME,
    MESSAGE_FAILURE,
    MESSAGE_LAUNCHER_ADDED, /* an exec_message */
    MESSAGE_LAUNCHER_ENDED,
};

enum message_flag {
    FLAG_FORKED = 1 << 0,
    FLAG_CUT = 1 << 1,
    FLAG_LAST_THREAD = 1 << 2,
    FLAG_EXITING = 1 << 3,
    FLAG_OUT_OF_MEMORY = 1 << 4,
    FLAG_HAS_MEMORY = 1 << 5,
    FLAG_HAS_IO = 1 << 6,
    FLAG_GROUP_ENDING = 1 << 7,
    FLAG_SENT_BY_KERNEL = 1 << 8,
    FLAG_SENT_BY_PROCESS = 1 << 9,
    FLAG_FILES_UNWATCHED = 1 << 10,
};

struct head {
    __u32 type;
    __u32 flags;
    __u64 group;
    __u64 time_ns;
};

struct cgroup_message {
    struct head head;
    __u64 depth;
    char path[CGROUP_PATH_BYTES]; /* from the machine's root */
};

/* A whole MESSAGE_FORK, and the start of most others. */
struct identity {
    struct head head;
    __u64 process; /* this and the next are ProcessIds */
    __u64 parent;
    __u64 uid;
};

struct stamp {
    __u64 inode;
    __s64 size;
    __s64 modified_ns;
};

struct environment_message {
    struct identity identity;
    __u32 gid, mount_namespace, group_count, size;
    __u32 groups[GROUP_IDS];
    char data[];
};

/* A MESSAGE_LIBRARY, MESSAGE_OPEN or MESSAGE_ERROR_FILE. `path` is as in an exec_message. */
struct file_message {
    struct identity identity;
    struct stamp stamp;
    __u32 mount_namespace, path_size;
    char path[];
};
