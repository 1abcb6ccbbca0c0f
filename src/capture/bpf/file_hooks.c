#include "capture/bpf/file_hooks.h"

#include <bpf/bpf.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "capture/bpf/call_shapes.h"

#ifdef __aarch64__
#define SYSTEM_CALL(name) "__arm64_sys_" name
#else
#define SYSTEM_CALL(name) "__x64_sys_" name
#endif

typedef enum {
    USE_FUNCTIONS_COUNTING = 1 << 0,
    USE_FUNCTIONS_SOFTWARE = 1 << 1,
    USE_TRACEPOINT_COUNTING = 1 << 2,
    USE_TRACEPOINT_SOFTWARE = 1 << 3,
    USE_FUNCTIONS = USE_FUNCTIONS_COUNTING | USE_FUNCTIONS_SOFTWARE,
    USE_TRACEPOINT = USE_TRACEPOINT_COUNTING | USE_TRACEPOINT_SOFTWARE,
    USE_COUNTING = USE_FUNCTIONS_COUNTING | USE_TRACEPOINT_COUNTING,
} Use;

typedef struct {
    gsize program, link; /* offsets in struct hooks */
    Use uses;
    enum {
        NEEDED, /* without it, another way sees more */
        OPTIONAL,
        LASTING, /* optional, and never detached */
    } role;
    const char *target; /* in the kernel's BTF; NULL if every kernel has it */
    int arguments;      /* how many a function must have, or 0 for any number */
} Hook;

static const Hook file_hooks[] = {
    {HOOK(on_regrouping), USE_FUNCTIONS | USE_TRACEPOINT, LASTING},
    {HOOK(on_failing_exit), USE_COUNTING, LASTING},
    {HOOK(on_call), USE_TRACEPOINT, NEEDED},
    {HOOK(on_io_uring), USE_FUNCTIONS_COUNTING, OPTIONAL, "btf_trace_io_uring_create"},
    {HOOK(on_mmap), USE_FUNCTIONS, NEEDED, "security_mmap_file"},
    {HOOK(on_open), USE_FUNCTIONS_SOFTWARE, NEEDED, "security_file_open"},
    {HOOK(on_opened), USE_FUNCTIONS_COUNTING, NEEDED, "do_filp_open", 3},
    {HOOK(on_read), USE_FUNCTIONS_COUNTING, NEEDED, "vfs_read", 4},
    {HOOK(on_write), USE_FUNCTIONS_COUNTING, NEEDED, "vfs_write", 4},
    {HOOK(on_readv), USE_FUNCTIONS_COUNTING, NEEDED, "vfs_readv", 5},
    {HOOK(on_writev), USE_FUNCTIONS_COUNTING, NEEDED, "vfs_writev", 5},
    {HOOK(on_copy), USE_FUNCTIONS_COUNTING, NEEDED, "vfs_copy_file_range", 6},
    {HOOK(on_sendfile), USE_FUNCTIONS_COUNTING, NEEDED, "do_sendfile", 5},
    {HOOK(on_splice), USE_FUNCTIONS_COUNTING, NEEDED, "do_splice", 6},
    {HOOK(on_lookup), USE_FUNCTIONS_COUNTING, NEEDED, "filename_lookup", 5},
    {HOOK(on_parent_lookup), USE_FUNCTIONS_COUNTING, NEEDED, "path_parentat", 3},
    {HOOK(on_listing), USE_FUNCTIONS_COUNTING, NEEDED, "iterate_dir", 2},
    {HOOK(on_fstat), USE_FUNCTIONS_COUNTING, OPTIONAL, "vfs_fstat", 2},
    {HOOK(on_sync), USE_FUNCTIONS_COUNTING, OPTIONAL, "vfs_fsync_range", 4},
    {HOOK(on_transfer_start), USE_FUNCTIONS_COUNTING, OPTIONAL, "rw_verify_area"},
    {HOOK(on_lookup_start), USE_FUNCTIONS_COUNTING, OPTIONAL, "path_init"},
    {HOOK(on_execve), USE_FUNCTIONS_COUNTING, OPTIONAL, SYSTEM_CALL("execve"), 1},
    {HOOK(on_execveat), USE_FUNCTIONS_COUNTING, OPTIONAL, SYSTEM_CALL("execveat"), 1},
    {HOOK(on_io_setup), USE_FUNCTIONS_COUNTING, OPTIONAL, SYSTEM_CALL("io_setup")},
    {0},
};

static struct bpf_program *program_of(const FileHooks *files, const Hook *hook)
{
    return G_STRUCT_MEMBER(struct bpf_program *, files->hooks, hook->program);
}

static struct bpf_link **link_of(const FileHooks *files, const Hook *hook)
{
    return G_STRUCT_MEMBER_P(files->hooks, hook->link);
}

gboolean program_attach(struct bpf_program *program, struct bpf_link **link)
{
    if (!*link && bpf_program__fd(program) >= 0) {
        *link = bpf_program__attach(program);
        if (libbpf_get_error(*link))
            *link = NULL;
    }
    return *link != NULL;
}

guint64 program_count_skipped(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    __u32 size = sizeof info;
    int descriptor = bpf_program__fd(program);
    return descriptor >= 0 && bpf_obj_get_info_by_fd(descriptor, &info, &size) == 0 ? info.recursion_misses
                                                                                    : 0;
}

/* A compiler may have folded a function into its callers, and a release may have changed it. */
static gboolean aim(const struct btf *kernel, const Hook *hook, struct bpf_program *program)
{
    if (g_str_has_prefix(hook->target, "btf_trace_"))
        return btf__find_by_name_kind(kernel, hook->target, BTF_KIND_TYPEDEF) > 0;
    int function = btf__find_by_name_kind(kernel, hook->target, BTF_KIND_FUNC);
    if (function <= 0 ||
        (hook->arguments &&
         btf_vlen(btf__type_by_id(kernel, btf__type_by_id(kernel, function)->type)) != hook->arguments))
        return FALSE;
    return !g_str_has_prefix(hook->target, SYSTEM_CALL("")) ||
           bpf_program__set_attach_target(program, 0, hook->target) == 0;
}

static gboolean choose_programs(FileHooks *files, Use use, const struct btf *kernel)
{
    for (const Hook *hook = file_hooks; hook->uses; hook++) {
        struct bpf_program *program = program_of(files, hook);
        gboolean wanted = (hook->uses & use) != 0;
        gboolean possible = wanted && !refusals_have(files->refused, program) &&
                            (!hook->target || aim(kernel, hook, program));
        bpf_program__set_autoload(program, possible);
        if (!wanted || possible)
            continue;
        log_debug("the kernel has no place for %s", bpf_program__name(program));
        if (hook->role == NEEDED)
            return FALSE;
        refusals_add(&files->refused, program);
    }
    return TRUE;
}

static void shrink_unused_maps(const FileHooks *files)
{
    const struct hooks *hooks = files->hooks;
    struct bpf_map *const for_counting[] = {
        hooks->maps.accounts,     hooks->maps.plans,     hooks->maps.ledgers,  hooks->maps.named_counts,
        hooks->maps.mount_counts, hooks->maps.positions, hooks->maps.failings, hooks->maps.failures,
    };
    for (gsize i = 0; !files->counting && i < G_N_ELEMENTS(for_counting); i++)
        bpf_map__set_max_entries(for_counting[i], 1);
    if (!files->counting || files->way != FILES_BY_FUNCTIONS)
        bpf_map__set_max_entries(hooks->maps.clocks, 1);
}

gboolean file_hooks_prepare(FileHooks *files, const struct btf *kernel)
{
    Use way = files->way == FILES_BY_FUNCTIONS    ? USE_FUNCTIONS
              : files->way == FILES_BY_TRACEPOINT ? USE_TRACEPOINT
                                                  : 0;
    files->hooks->rodata->counting = files->counting;
    call_shapes_fill(files->hooks->rodata->call_shapes, files->counting);
    shrink_unused_maps(files);
    return choose_programs(files, way & (files->counting ? USE_COUNTING : ~USE_COUNTING), kernel);
}

static gboolean attach_all(FileHooks *files)
{
    if (files->hooks->bss->watching_files)
        return TRUE;
    if (files->way == FILES_UNSEEN)
        return FALSE;
    files->hooks->bss->epoch++;
    gboolean whole = TRUE;
    for (const Hook *hook = file_hooks; whole && hook->uses; hook++) {
        struct bpf_program *program = program_of(files, hook);
        if (bpf_program__fd(program) < 0 || *link_of(files, hook))
            continue;
        if (!program_attach(program, link_of(files, hook))) {
            whole = hook->role != NEEDED;
            refusals_add(&files->refused, program);
        } else if (files->way == FILES_BY_FUNCTIONS && hook->role != LASTING) {
            pins_add(&files->pins, *link_of(files, hook));
        }
    }
    return files->hooks->bss->watching_files = whole;
}

/* The functions' hooks only rest. Detaching those takes seconds, and rewrites code that jobs are running. */
static void detach_all(FileHooks *files)
{
    files->hooks->bss->watching_files = FALSE;
    for (const Hook *hook = file_hooks; files->way == FILES_BY_TRACEPOINT && hook->uses; hook++) {
        if (hook->role != LASTING)
            g_clear_pointer(link_of(files, hook), bpf_link__destroy);
    }
}

/* The best of many short rounds is the one that nothing has interrupted. */
static double time_idle_call_ns(void)
{
    const int rounds = 20, calls = 100;
    auto_descriptor null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    double best_ns = G_MAXDOUBLE;
    for (int round = 0; round < rounds; round++) {
        struct timespec began, ended;
        char byte;
        clock_gettime(CLOCK_MONOTONIC, &began);
        for (int call = 0; call < calls && read(null, &byte, 1) == 0; call++)
            continue;
        clock_gettime(CLOCK_MONOTONIC, &ended);
        best_ns = MIN(best_ns,
                      (double)((ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec - began.tv_nsec));
    }
    return best_ns / calls;
}

gboolean file_hooks_start(FileHooks *files)
{
    if (files->way == FILES_UNSEEN)
        return TRUE;
    double bare_ns = files->counting ? time_idle_call_ns() : 0;
    if (!attach_all(files))
        return FALSE;
    files->timing = files->hooks->links.on_transfer_start && files->hooks->links.on_lookup_start;
    /* With a clock, a read passes two hooks. */
    double added_ns = files->counting ? time_idle_call_ns() - bare_ns : 0;
    files->entering_ns = MAX(added_ns, 0) / (files->hooks->links.on_transfer_start ? 2 : 1);
    log_debug("file hooks: %s", files->way == FILES_BY_FUNCTIONS ? "fentry" : "tracepoint");
    return TRUE;
}

void file_hooks_clear(FileHooks *files)
{
    pins_clear(&files->pins);
}

gboolean file_hooks_attach(FileHooks *files, gboolean on)
{
    if (on && attach_all(files))
        return TRUE;
    detach_all(files);
    return !on;
}

void file_hooks_watch(FileHooks *files, gboolean on)
{
    if (on)
        files->hooks->bss->epoch++;
    if (on || files->way != FILES_BY_FUNCTIONS)
        file_hooks_attach(files, on);
}

void file_hooks_announce_change(const FileHooks *files)
{
    __atomic_add_fetch(&files->hooks->data->plans_version, 1, __ATOMIC_SEQ_CST);
}

guint64 file_hooks_count_skipped(const FileHooks *files)
{
    guint64 skipped = files->hooks->bss->calls_without_account;
    for (const Hook *hook = file_hooks; hook->uses; hook++)
        skipped += program_count_skipped(program_of(files, hook));
    return skipped;
}
