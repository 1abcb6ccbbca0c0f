/* What the preload library and the Python hook tell the collector. Each user appends notes to one file in the
 * drop directory, and each note with one call, so that they lie in the order in which things happened.
 * share/sitecustomize.py repeats the layout. */
#pragma once

#include <stdint.h>

#define DROP_VARIABLE "JOBTRAIL_DROP"
#define DROP_DEFAULT_DIRECTORY "/dev/shm/jobtrail"
#define PRELOAD_LIBRARY_NAME "libjobtrail-preload.so"

/* A symbolic link whose text is the watched endings, each behind a space, and a last space. Where it is
 * missing, nobody collects. */
#define DROP_ENDINGS "endings"

/* Another layout needs another mark. */
#define NOTE_MARK INT64_C(0x32fe65746f6eff4a)

enum {
    DROP_MOST_BYTES = 32 << 20,    /* in one file */
    DROP_CROWDED_BYTES = 16 << 20, /* from here on, environments are left out */
    DROP_URGENT_BYTES = 2 << 20,   /* each time a file has grown by this, its times are set */
    DROP_MODE = 0600,
    DROP_MODE_AFTER_LOSS = 0700,
    DROP_MOST_ENDINGS_BYTES = 256,
    NOTE_MOST_ARGUMENT_BYTES = 16 << 10, /* but see link_names.h */
    NOTE_MOST_ENVIRONMENT_BYTES = 512 << 10,
    NOTE_MOST_PATHS_BYTES = 256 << 10,
    NOTE_UNKNOWN = -1
};

typedef enum {
    NOTE_OPEN = 1,    /* PART_PATHS */
    NOTE_MAP,         /* PART_PATHS are mapped as code */
    NOTE_START,       /* a program has begun, and has mapped PART_PATHS */
    NOTE_FORK,        /* from the child */
    NOTE_EXEC,        /* the process is about to run a program that will write no notes */
    NOTE_EXEC_FAILED, /* withdraws that */
    NOTE_END,         /* with PART_PATHS, if it has mapped more */
    NOTE_WAIT,        /* from the parent; `pid` is the child's */
    NOTE_KIND_END
} NoteKind;

typedef enum {
    PART_PATHS, /* this and the next two are lists, with a NUL behind each item */
    PART_ARGUMENTS,
    PART_ENVIRONMENT,
    PART_EXECUTABLE,
    PART_DIRECTORY,
    PART_CGROUPS, /* the text of /proc/self/cgroup */
    PART_COUNT
} NotePart;

/* The parts follow in order, and then the mark again, inverted. All in the machine's byte order. */
typedef struct {
    int64_t mark;
    int64_t kind;
    int64_t pid;
    int64_t pid_namespace; /* its inode */
    int64_t sizes[PART_COUNT];

    int64_t time_us;     /* on the boot clock */
    int64_t start_ticks; /* this and the next are 0 in a note that does not introduce its process */
    int64_t image;
    int64_t parent_pid;
    int64_t wait_status;
    int64_t cpu_us;
    int64_t peak_bytes;
    int64_t all_read_bytes, all_write_bytes, block_read_bytes, block_write_bytes;
    int64_t own_read_bytes; /* what the library has read since the process's last note */
    int64_t executable_inode, executable_size, executable_modified_ns;
    int64_t environment_left_out;
    int64_t mount_namespace;
    int64_t minor_faults, major_faults;
} NoteHead;

_Static_assert(sizeof(NoteHead) == 232, "share/sitecustomize.py has this size");
