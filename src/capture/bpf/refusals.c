#include "capture/bpf/refusals.h"

static const struct {
    const char *program, *place, *cost;
    gboolean hides_processes;
} hooks[] = {
    {"on_fork", "sched_process_fork", "short forks that run no new program are missed", TRUE},
    {"on_exec", "sched_process_exec", "short programs are missed, or pass for their parent's", TRUE},
    {"on_exit", "sched_process_exit", "how processes end is unknown, and no evidence of failures is kept",
     TRUE},
    {"on_free", "sched_process_free", "short processes have too little CPU time", TRUE},
    {"on_signal", "signal_generate", "who sent a signal is unknown"},
    {"on_cgroup_attach", "cgroup_attach_task", "a process joins a job at its next exec or sweep", TRUE},
    {"on_cgroup_mkdir", "cgroup_mkdir", "a step's first programs can be missed", TRUE},
    {"on_cgroup_rmdir", "cgroup_rmdir", "the ends of steps are up to a second late"},
    {"on_sweep", "the task iterator", "samples come from /proc, and lack threads that have ended"},
    {"on_regrouping", "cgroup_attach_task",
     "a moved process's first calls on files can count for its old job"},
    {"on_failing_exit", "sched_process_exit", "failed calls are not kept"},
    {"on_call", "sys_exit", "calls on files are not counted"},
    {"on_io_uring", "io_uring_create", "the use of io_uring is not noticed"},
    {"on_io_setup", "io_setup", "the use of Linux AIO is not noticed"},
    {"on_fstat", "vfs_fstat", "fstat is not counted"},
    {"on_sync", "vfs_fsync_range", "fsync is not counted"},
    {"on_transfer_start", "rw_verify_area", "the time in reads and writes is unknown"},
    {"on_lookup_start", "path_init", "the time in calls on files is unknown"},
    {"on_execve", "execve", "its failures are not kept"},
    {"on_execveat", "execveat", "its failures are not kept"},
};
G_STATIC_ASSERT(G_N_ELEMENTS(hooks) <= 8 * sizeof(Refusals));

static Refusals set_of(const struct bpf_program *program)
{
    for (gsize i = 0; i < G_N_ELEMENTS(hooks); i++) {
        if (g_str_equal(hooks[i].program, bpf_program__name(program)))
            return 1U << i;
    }
    return 0;
}

void refusals_add(Refusals *refusals, const struct bpf_program *program)
{
    *refusals |= set_of(program);
}

gboolean refusals_have(Refusals refusals, const struct bpf_program *program)
{
    return refusals && (refusals & set_of(program));
}

gboolean refusals_hide_processes(Refusals refusals)
{
    for (gsize i = 0; i < G_N_ELEMENTS(hooks); i++) {
        if (refusals >> i & 1 && hooks[i].hides_processes)
            return TRUE;
    }
    return FALSE;
}

char *refusals_describe(Refusals refusals)
{
    if (!refusals)
        return NULL;
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(hooks); i++) {
        if (refusals >> i & 1)
            g_string_append_printf(text, "%s at %s, so %s",
                                   text->len ? "; and one" : "the kernel refuses a hook", hooks[i].place,
                                   hooks[i].cost);
    }
    return g_string_free(text, FALSE);
}
