/* Loads the hooks into the kernel, with as many of the file hooks as it takes. */
#pragma once

#include "capture/bpf/messages.h"
#include "capture/cgroup_tree.h"
#include "hooks.skel.h"

/* All are attached. hooks__destroy ends them. */
struct hooks *loader_start(const CaptureSettings *settings, const CgroupTree *tree, GError **error);

void loader_watch_files(struct hooks *hooks, gboolean on);
