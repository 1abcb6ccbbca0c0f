/* Compares the one tracepoint at the end of every system call with a tracepoint for each call. As root. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "ways.skel.h"

enum {
    TURNS = 5,
    ROUNDS = 200,
    CALLS = 2000,
    DESCRIPTOR = 777,
};

typedef struct {
    const char *name;
    struct bpf_program *program; /* NULL for no hook */
    double read_ns, other_ns;
} Way;

static void require(gboolean condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "tracepoints: cannot %s: %s\n", what, g_strerror(errno));
    exit(1);
}

/* The best round is the one that nothing has interrupted. */
static double time_call_ns(long number, double best_ns)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct timespec began, ended;
        char byte;
        clock_gettime(CLOCK_MONOTONIC, &began);
        for (int call = 0; call < CALLS; call++)
            syscall(number, DESCRIPTOR, &byte, 1);
        clock_gettime(CLOCK_MONOTONIC, &ended);
        double ns = 1e9 * (double)(ended.tv_sec - began.tv_sec) + (double)(ended.tv_nsec - began.tv_nsec);
        best_ns = MIN(best_ns, ns / CALLS);
    }
    return best_ns;
}

static void measure(struct ways *hooks, Way *way)
{
    struct bpf_link *link = way->program ? bpf_program__attach(way->program) : NULL;
    require(!way->program || !libbpf_get_error(link), "attach a hook");
    hooks->bss->marked_reads = 0;
    way->read_ns = time_call_ns(SYS_read, way->read_ns);
    way->other_ns = time_call_ns(SYS_getppid, way->other_ns);
    require(!way->program || hooks->bss->marked_reads > 0, "see the reads");
    bpf_link__destroy(link);
}

int main(void)
{
    require(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                (access("/sys/kernel/tracing/events", F_OK) == 0 ||
                 mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL) == 0),
            "mount tracefs in a namespace of its own");
    require(dup2(open("/dev/null", O_RDONLY), DESCRIPTOR) == DESCRIPTOR, "open /dev/null");
    struct ways *hooks = ways__open();
    require(hooks != NULL, "open the hooks");
    hooks->rodata->number_of_read = SYS_read;
    hooks->rodata->descriptor = DESCRIPTOR;
    require(ways__load(hooks) == 0, "load the hooks");

    Way ways[] = {{"no hook", NULL, G_MAXDOUBLE, G_MAXDOUBLE},
                  {"sys_exit", hooks->progs.on_any_call, G_MAXDOUBLE, G_MAXDOUBLE},
                  {"sys_exit_read", hooks->progs.on_one_call, G_MAXDOUBLE, G_MAXDOUBLE}};
    for (gsize i = 0; i < TURNS * G_N_ELEMENTS(ways); i++)
        measure(hooks, &ways[i % G_N_ELEMENTS(ways)]);
    for (const Way *way = ways; way < ways + G_N_ELEMENTS(ways); way++)
        printf("%-14s a read %.0f ns (%+.0f), another call %.0f ns (%+.0f)\n", way->name, way->read_ns,
               way->read_ns - ways->read_ns, way->other_ns, way->other_ns - ways->other_ns);
    ways__destroy(hooks);
    return 0;
}
