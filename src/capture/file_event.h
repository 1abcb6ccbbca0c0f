/* What a source reports of the calls on files. Times are on the boot clock, and pointers are valid during the
 * call alone. */
#pragma once

#include <sys/types.h>

#include "capture/event.h"
#include "record/storage.h"

/* What is new since the last event: each call is in exactly one. All of a group's come before the last
 * report of its job. */
typedef struct {
    GroupId group;
    gint64 time_us;
    dev_t device;            /* as in /proc/self/mountinfo */
    const char *file_system; /* the kernel's name for its type; may be NULL */
    const char *path;        /* as the job sees it; NULL for calls that count for their mount alone */
    gboolean is_directory;   /* the calls were on that directory, or on unnamed files in it */
    FileUse use;             /* UNKNOWN in what the source cannot measure */
    gint64 size_bytes;       /* this and the next may be UNKNOWN; the time is real time */
    gint64 modified_us;
    gboolean estimated;
    gboolean apportioned; /* exact for the mount, but how much of it is this path's is an estimate */
} FileEvent;

/* Comes before the process's EVENT_EXIT. */
typedef struct {
    GroupId group;
    gint64 time_us;
    ProcessId process;
    FailedCall call;
    const char *path;
    int error; /* errno */
    gint64 count;
} FailedCallEvent;

/* A source counts files only if it is given one of these. */
typedef struct {
    void (*file)(void *context, const FileEvent *event);
    void (*failed_call)(void *context, const FailedCallEvent *event);
    void *context;
} FileListener;

/* What a source that counts in the kernel needs to know. */
typedef struct {
    /* The group that stands for the whole of this group's job, or 0 if it is in none. */
    GroupId (*job_of)(void *context, GroupId group);

    /* Calls `take` for each mount. */
    void (*list_mounts)(void *context,
                        void (*take)(void *data, const char *path, dev_t device, gboolean pseudo),
                        void *data);
    void *context;
} FileGuide;
