/* What makes up for the hooks that the kernel refuses. With none refused, it does nothing. */
#pragma once

#include "capture/bpf/file_hooks.h"
#include "capture/cgroup_news.h"

/* Returns NULL where a hook tells of new cgroups. Else its news also wake whoever waits for `epoll`. */
CgroupNews *stand_ins_start(const FileHooks *files, int epoll);

/* After each drain. `news` may be NULL. */
void stand_ins_look(const FileHooks *files, CgroupNews *news, CgroupTree *tree);

/* For the iterator: appends an EVENT_ALIVE for each process in the tree. Returns whether that was all. */
gboolean stand_ins_sweep(const CgroupTree *tree, GArray *events);
