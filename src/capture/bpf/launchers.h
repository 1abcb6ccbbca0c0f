/* Keeps the hooks' maps of descent and the known launchers in step. */
#pragma once

#include "capture/bpf/file_hooks.h"
#include "capture/lineages.h"

typedef struct {
    Lineages *lineages; /* NULL if no scheduler has launchers; none of the functions may then be called */
    FileHooks *files;
} Launchers;

/* Finds the jobs that began before the hooks. `sweep` runs the iterator. */
void launchers_adopt(const Launchers *launchers, void (*sweep)(void *source), void *source);

/* For a launcher that the hooks have reported. Returns FALSE if they are to follow it no further. */
gboolean launchers_add(const Launchers *launchers, GroupId group, const Program *program);

/* For a group in the hooks' map whose message may have been lost. */
void launchers_recover(const Launchers *launchers, GroupId group);

/* Ends those among the GroupIds whose end the hooks have not reported. */
void launchers_end(const Launchers *launchers, const GArray *groups);

/* Removes the descendants of groups that are gone. */
void launchers_tidy(const Launchers *launchers);
