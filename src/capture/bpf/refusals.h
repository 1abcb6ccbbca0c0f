/* The hooks that the others can do without, and what is missing where the kernel refuses one. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* A set of hooks. 0 is the empty one. */
typedef guint32 Refusals;

/* A hook that has no data of its own is passed over. */
void refusals_add(Refusals *refusals, const struct bpf_program *program);
gboolean refusals_have(Refusals refusals, const struct bpf_program *program);

/* Whether sweeps and cgroups must make up for events about processes. */
gboolean refusals_hide_processes(Refusals refusals);

/* Names each hook with what it costs. NULL for none. */
char *refusals_describe(Refusals refusals);
