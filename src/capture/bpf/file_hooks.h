/* Chooses, attaches and detaches the hooks on files, which cost the whole node for as long as they are there.
 */
#pragma once

#include <bpf/btf.h>
#include <glib.h>

#include "capture/bpf/count_messages.h"
#include "capture/bpf/pins.h"
#include "capture/bpf/refusals.h"
#include "hooks.skel.h"

/* For tables: where a hook's program and its link are. */
#define HOOK(name) offsetof(struct hooks, progs.name), offsetof(struct hooks, links.name)

typedef struct FileHooks {
    enum {
        FILES_BY_FUNCTIONS, /* fentry and fexit, which some kernels refuse */
        FILES_BY_TRACEPOINT,
        FILES_UNSEEN,
    } way;
    gboolean counting; /* else they only look for software */

    struct hooks *hooks;
    Refusals refused; /* also among the hooks on processes */
    int pins;
    gboolean timing;    /* they tell how long calls take */
    double entering_ns; /* what a call pays to get into a hook and out again */
} FileHooks;

/* Before the hooks are loaded, with the first three fields set. Returns FALSE if the kernel lacks a function
 * that this way cannot do without. */
gboolean file_hooks_prepare(FileHooks *files, const struct btf *kernel);

/* After they are loaded: attaches them for the first time. */
gboolean file_hooks_start(FileHooks *files);

void file_hooks_clear(FileHooks *files);

/* Says whether there are jobs. The functions' hooks cost other calls nothing, and stay on without any. */
void file_hooks_watch(FileHooks *files, gboolean on);

/* Attaches or detaches the tracepoint, or wakes or rests the functions' hooks. Returns FALSE if it cannot. */
gboolean file_hooks_attach(FileHooks *files, gboolean on);

/* After a change to the maps of groups, accounts, plans or mounts, of which the hooks keep copies. */
void file_hooks_announce_change(const FileHooks *files);

/* Calls that the hooks could not count, and that may have been anyone's. */
guint64 file_hooks_count_skipped(const FileHooks *files);

/* Does nothing if `link` is set. Returns whether it is set now. */
gboolean program_attach(struct bpf_program *program, struct bpf_link **link);

/* The kernel skips a hook that is already running on that CPU. */
guint64 program_count_skipped(const struct bpf_program *program);
