/* A launcher is the program that a scheduler starts once for each job on a node. The programs that descend
 * from it are the job. */
#pragma once

#include <glib.h>

/* Both are file names of executables, as in /proc/PID/exe, so neither a link's name nor a process's title
 * counts. The process and its parent must have root as their real user, and must not descend from another
 * launcher or be in a batch job's cgroup. One that is found running may also have lost its parent. */
typedef struct {
    const char *program;
    const char *parent;
} LauncherRule;

/* All of it is the kernel's word. The process may be gone by now. */
typedef struct {
    const LauncherRule *rule;
    int pid;
    gint64 started_us; /* on the boot clock */
    const char *executable;
    const char *directory; /* at its exec, or else when it was found running; may be NULL, as may the next */
    GBytes *arguments;     /* a list, as in base/list.h */
} Launcher;
