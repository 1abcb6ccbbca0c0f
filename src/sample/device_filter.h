/* Which devices a v2 cgroup allows. The kernel keeps that as BPF programs, which this reads and evaluates, so
 * no process enters the job. It takes root. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>
#include <sys/types.h>

typedef enum {
    DEVICE_UNKNOWN = -1,
    DEVICE_DENIED,
    DEVICE_ALLOWED,
} DeviceVerdict;

/* GBytes of instructions for each program in force, or NULL if they cannot be read or none is attached to
 * this very cgroup. */
GPtrArray *device_filters_load(const char *directory);

/* Whether the program lets that character device be read and written. It knows the instructions that lists of
 * rules compile to, and no loops, calls or maps. */
DeviceVerdict device_filter_judge(const struct bpf_insn *program, gsize length, dev_t device);
