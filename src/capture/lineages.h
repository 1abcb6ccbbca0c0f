/* The launchers on this node, and who descends from them as far as /proc tells. Each launcher with its
 * descendants is a group. It tells the listener of each one once, however it was found. */
#pragma once

#include "capture/capture.h"

typedef enum {
    KIN_NONE,
    KIN_LAUNCHER,
    KIN_HELPER, /* a launcher's child before its exec */
    KIN_JOB,
} KinRole;

typedef struct {
    ProcessId process;
    GroupId group;
    KinRole role;
} Kin;

typedef struct Lineages Lineages;

/* Returns NULL if the settings have no launchers. */
Lineages *lineages_new(const CaptureSettings *settings);
void lineages_free(Lineages *lineages);

/* For a source that hears of launchers itself. Returns FALSE if the listener does not want it. */
gboolean lineages_add(Lineages *lineages, ProcessId launcher, const Program *program);
void lineages_end(Lineages *lineages, GroupId group);
gboolean lineages_has(const Lineages *lineages, GroupId group);

/* Looks at the processes that are new since the last time, and reports the launchers among them. */
void lineages_search(Lineages *lineages);

/* A Kin for each launcher and descendant that the last search knew. */
GArray *lineages_list(const Lineages *lineages);

/* The GroupIds of the launchers that have exited, for the caller to end once it has had its last look. */
GArray *lineages_find_exited(const Lineages *lineages);
