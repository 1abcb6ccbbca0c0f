/* What every capture source reports. Times are on the boot clock (clock_boot_us). */
#pragma once

#include "base/cgroup.h"
#include "base/identity.h"
#include "base/launcher.h"
#include "capture/delays.h"
#include "capture/link_names.h"

/* A pid in the agent's namespace together with its start time, so that a reused pid is another id. 0 is
 * none. All sources give a process the same id. */
typedef guint64 ProcessId;

enum {
    PID_BITS = 22,
    TICK_US = 10000
};

static inline ProcessId process_id(gint64 pid, gint64 start_ticks)
{
    return (guint64)start_ticks << PID_BITS | (guint64)pid;
}

static inline int process_id_pid(ProcessId id)
{
    return (int)(id & ((1 << PID_BITS) - 1));
}

static inline gint64 process_id_start_us(ProcessId id)
{
    return (gint64)(id >> PID_BITS) * TICK_US;
}

/* A watched cgroup, a lineage or LAUNCHED_GROUP. 0 is none. */
typedef guint64 GroupId;

/* The descendants of this process, where CaptureSettings asks for them. */
#define LAUNCHED_GROUP G_MAXUINT64

/* A lineage is the job's processes among a launcher's descendants. Its id outlasts the agent. */
#define LINEAGE_GROUPS (G_GUINT64_CONSTANT(1) << 62)

static inline GroupId lineage_group(ProcessId launcher)
{
    return LINEAGE_GROUPS | launcher;
}

static inline ProcessId lineage_launcher(GroupId group)
{
    return group & ~LINEAGE_GROUPS;
}

static inline gboolean group_is_lineage(GroupId group)
{
    return group >> 62 == 1;
}

/* What tells a lineage's processes where their descent was not seen. */
typedef struct {
    gint64 uid, gid;       /* they are this user's and have this supplementary group; either may be UNKNOWN */
    const char *directory; /* or they are in or below this cgroup; may be NULL */
} LineageMarks;

/* What a process runs. */
typedef struct {
    const char *executable;
    const char *directory; /* this and the next may be NULL */
    GBytes *arguments;
    gboolean cut;    /* the arguments or a path were too long to keep whole */
    FileStamp stamp; /* the executable's */
} Program;

enum {
    MOST_ARGUMENT_BYTES = 16 * 1024, /* but see link_names.h */
    MOST_ENVIRONMENT_BYTES = 512 * 1024
};

typedef struct {
    gint64 anonymous_bytes;
    gint64 shared_bytes;
    gint64 file_bytes;
    gint64 peak_bytes;          /* of all three, under the present program */
    gint64 lifetime_peak_bytes; /* the kernel's maxrss, which an exec does not reset */
    gint64 virtual_bytes;
} ProcessMemory;

typedef struct {
    enum {
        SENDER_UNKNOWN,
        SENDER_KERNEL,
        SENDER_OUT_OF_MEMORY,
        SENDER_PROCESS,
    } kind;
    gint64 uid;
    GroupId group; /* this and the next are 0 for a process outside all groups */
    ProcessId process;
} SignalSender;

typedef enum {
    EVENT_FORK,
    EVENT_EXEC,
    EVENT_ENVIRONMENT, /* may follow an exec, and does at least for the first of each file in each group */
    EVENT_LIBRARY,     /* it has mapped a file as code; repeats for one executable may be left out */
    EVENT_OPEN,        /* it has opened, to read, a file with one of the watched endings; likewise */
    EVENT_ERROR_FILE,  /* between the exec that starts a task and its environment: its standard error, if that
                          is a regular file */
    EVENT_MOVE,        /* into `group` */
    EVENT_ALIVE,       /* from a sweep */
    EVENT_EXIT,
} EventType;

/* Any figure may be UNKNOWN. Pointers are valid during the call alone. */
typedef struct {
    EventType type;
    GroupId group;
    gint64 time_us;
    ProcessId process;
    ProcessId parent;
    gint64 uid;
    gboolean claimed; /* it is the word of that user, whose group this is, and not the kernel's */

    /* What it has in a pid namespace below the agent's, or 0. From the procfs source's sweeps alone. */
    guint32 inner_pid, pid_namespace;

    guint64 image;   /* changes at each exec; 0 where it cannot be read */
    gboolean forked; /* it has not exec'd since its fork */
    Usage usage;     /* since its fork, over all its threads, without its children */
    Delays delays;   /* likewise */
    ProcessMemory memory;
    gint64 threads;   /* EVENT_ALIVE, as is the next */
    gint64 processor; /* on which its first thread last ran */

    Program program;          /* EVENT_EXEC */
    gboolean files_unwatched; /* EVENT_EXEC: it began before the file hooks did */
    GBytes *environment;      /* EVENT_ENVIRONMENT */
    gboolean environment_cut; /* EVENT_ENVIRONMENT */
    const Identity *identity; /* EVENT_ENVIRONMENT; may be NULL */
    const char *cgroups;      /* EVENT_ENVIRONMENT: the text of /proc/PID/cgroup; may be NULL */
    const char *path; /* EVENT_LIBRARY, EVENT_OPEN and EVENT_ERROR_FILE, as is the next; NULL if too long */
    FileStamp stamp;
    guint32 mount_namespace; /* likewise; 0 where it is unknown */
    int wait_status;         /* EVENT_EXIT */
    SignalSender sender;     /* EVENT_EXIT, of the fatal signal */
} ProcessEvent;

/* An event with nothing known but its type. */
ProcessEvent process_event_new(EventType type);

typedef struct {
    GroupId group;
    const char *path; /* below the hierarchy's mount */
    CgroupHierarchy hierarchy;
    gint64 time_us;
} CgroupEvent;

typedef struct {
    void (*process)(void *context, const ProcessEvent *event);

    /* Returns whether cgroups below this one matter. Where they do not, their processes may be reported as
     * this one's. */
    gboolean (*cgroup_added)(void *context, const CgroupEvent *event);
    void (*cgroup_removed)(void *context, GroupId group);

    /* The group's work may be over, so its counters are about to go. */
    void (*group_ending)(void *context, GroupId group);

    /* A group of 0 means that the events may have been any group's. */
    void (*events_lost)(void *context, GroupId group, gint64 count);

    /* The uid of the group's job, or UNKNOWN. */
    gint64 (*group_owner)(void *context, GroupId group);

    void *context;

    /* These four are needed with launchers alone. The first returns whether the lineage matters. */
    gboolean (*launcher_added)(void *context, GroupId group, const Launcher *launcher);
    void (*launcher_ended)(void *context, GroupId group);
    LineageMarks (*lineage_marks)(void *context, GroupId group);

    /* The lineage that the process is known to be in, as from an earlier run of the agent, or 0. */
    GroupId (*lineage_of)(void *context, ProcessId process);
} CaptureListener;
