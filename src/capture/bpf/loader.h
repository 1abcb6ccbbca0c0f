/* Loads the hooks into the kernel, with as many of the file hooks as it takes. */
#pragma once

#include "capture/bpf/file_hooks.h"
#include "capture/cgroup_tree.h"

/* All that the kernel takes are attached, and `files` is filled in. hooks__destroy and then file_hooks_clear
 * end them. */
struct hooks *loader_start(const CaptureSettings *settings, const CgroupTree *tree, FileHooks *files,
                           GError **error);
