/* The messages about processes and their threads. */
#pragma once

#include "messages.h"

struct thread_io {
    __u64 all_read_bytes, all_write_bytes, block_read_bytes, block_write_bytes;
};

/* A wait is below 0 where the kernel does not count it. */
struct thread_delays {
    __s64 minor_faults, major_faults, cpu_wait_ns, io_wait_ns;
};

struct thread_message {
    struct identity identity;
    __u64 key; /* the process's, and still readable once it has lost its pid */
    __u64 image;
    __u64 thread_cpu_ns;
    __u64 released_cpu_ns; /* of the threads that are gone */
    struct thread_io io;
    __s64 anonymous_pages, shared_pages, file_pages, peak_pages, lifetime_peak_pages;
    struct thread_delays delays;
    __s64 virtual_pages, processor; /* from the iterator alone */
};

struct sender {
    __u64 group;
    __u64 process;
    __u32 uid;
    __u32 flags;
};

struct exit_message {
    struct thread_message thread;
    struct sender sender;
    __s64 wait_status;
};

struct free_message {
    struct head head;
    __u64 key;
    __u64 cpu_ns;
};

/* `data` holds the executable's path, the directory's and the arguments. A path is its names from the last
 * to the first, each with a NUL. */
struct exec_message {
    struct thread_message thread;
    struct stamp stamp;
    __u32 executable_size, directory_size, arguments_size;
    char data[];
};
