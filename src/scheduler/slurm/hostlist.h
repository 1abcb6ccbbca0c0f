/* Slurm's short ways to write many nodes or array tasks. */
#pragma once

#include <glib.h>

/* "n[08-10],r[1-2]g[1,3]" as a list of names. NULL if it is malformed, or longer than any cluster. */
GBytes *slurm_hostlist_expand(const char *text);

/* Whether `task`, such as "12_6", is among `tasks`, such as "12_[1,4-10:2]". */
gboolean slurm_array_has_task(const char *tasks, const char *task);
