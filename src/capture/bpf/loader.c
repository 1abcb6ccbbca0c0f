#include "capture/bpf/loader.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "direct_hooks.skel.h"

/* Both are made from one source. */
G_STATIC_ASSERT(sizeof(struct direct_hooks) == sizeof(struct hooks));
G_STATIC_ASSERT(sizeof(struct direct_hooks__rodata) == sizeof(struct hooks__rodata));

static const FileHooks best_first[] = {
    {FILES_BY_FUNCTIONS, TRUE},   {FILES_BY_TRACEPOINT, TRUE}, {FILES_BY_FUNCTIONS, FALSE},
    {FILES_BY_TRACEPOINT, FALSE}, {FILES_UNSEEN, FALSE},
};

static int G_GNUC_PRINTF(2, 0)
    print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level == LIBBPF_DEBUG)
        return 0;
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    for (char **line = lines; *line; line++)
        log_debug("%s", *line);
    return 0;
}

static gboolean set_anchors(struct hooks__rodata *constants, const CgroupAnchor *anchors, GError **error)
{
    for (int i = 0; anchors && anchors[i].text; i++) {
        if (i == MOST_ANCHORS)
            return fail(error, ERROR_FAILED,
                        "BPF can watch for %d cgroups at most, and %s is one more (record fewer schedulers "
                        "on this host)",
                        MOST_ANCHORS, anchors[i].text);
        if (strlen(anchors[i].text) >= ANCHOR_BYTES)
            return fail(error, ERROR_FAILED,
                        "BPF cannot watch for the cgroup %s (give it a name of under %d bytes)",
                        anchors[i].text, ANCHOR_BYTES);
        struct anchor *anchor = &constants->anchors[i];
        anchor->length = g_strlcpy(anchor->text, anchors[i].text, ANCHOR_BYTES);
        anchor->hierarchy_number = cgroup_hierarchy_number(anchors[i].hierarchy);
        anchor->at_start = anchors[i].match != ANCHOR_SUFFIX;
        anchor->at_end = anchors[i].match != ANCHOR_PREFIX;
    }
    return TRUE;
}

static void set_name(struct anchor *anchor, const char *name)
{
    g_assert(strlen(name) < ANCHOR_BYTES);
    anchor->length = g_strlcpy(anchor->text, name, ANCHOR_BYTES);
    anchor->at_start = anchor->at_end = TRUE;
}

static void set_launchers(struct hooks__rodata *constants, const LauncherRule *const *rules)
{
    for (int i = 0; rules && rules[i]; i++) {
        g_assert(i < MOST_LAUNCHER_RULES);
        set_name(&constants->launcher_rules[i].program, rules[i]->program);
        set_name(&constants->launcher_rules[i].parent, rules[i]->parent);
    }
}

static void set_endings(struct hooks__rodata *constants, const char *const *endings)
{
    for (int i = 0; endings && endings[i]; i++) {
        struct ending *ending = &constants->endings[i];
        gsize length = strlen(endings[i]), unused = sizeof ending->bytes - length;
        g_assert(i < MOST_ENDINGS && length > 0 && length <= sizeof ending->bytes);
        memcpy((char *)&ending->bytes + unused, endings[i], length);
        memset((char *)&ending->mask + unused, 0xff, length);
    }
}

static void set_keepers(struct hooks__rodata *constants, const char *const *keepers)
{
    for (int i = 0; keepers && keepers[i]; i++) {
        g_assert(i < MOST_KEEPERS);
        g_strlcpy((char *)constants->keeper_names[i], keepers[i], sizeof constants->keeper_names[i]);
    }
}

static gboolean set_constants(struct hooks *hooks, const CaptureSettings *settings, const CgroupTree *tree,
                              GError **error)
{
    struct hooks__rodata *constants = hooks->rodata;
    struct stat pids, mounts;
    if (stat("/proc/self/ns/pid", &pids) != 0 || stat("/proc/self/ns/mnt", &mounts) != 0)
        return fail_errno(error, "cannot read /proc/self/ns");
    constants->pid_namespace = pids.st_ino;
    constants->mount_namespace = mounts.st_ino;
    constants->launcher_pid = settings->launched ? getpid() : 0;
    if (!settings->launched && !settings->launchers)
        bpf_map__set_max_entries(hooks->maps.descendants, 1);
    if (!settings->launchers)
        bpf_map__set_max_entries(hooks->maps.adoptions, 1);
    set_launchers(constants, settings->launchers);
    for (CgroupHierarchy hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++)
        constants->hierarchy_roots[hierarchy] = cgroup_tree_root(tree, hierarchy);
    set_endings(constants, settings->endings);
    set_keepers(constants, settings->keepers);
    return set_anchors(constants, settings->anchors, error);
}

typedef struct {
    gsize program, link;      /* offsets in struct hooks */
    gboolean follows_descent; /* without it, a job that has no cgroup has no members */
} ProcessHook;

/* Ends come before beginnings, so that no process is seen to start and not to end. */
static const ProcessHook process_hooks[] = {
    {HOOK(on_sweep), TRUE},   {HOOK(on_free)},         {HOOK(on_exit)},
    {HOOK(on_signal)},        {HOOK(on_exec), TRUE},   {HOOK(on_fork), TRUE},
    {HOOK(on_cgroup_attach)}, {HOOK(on_cgroup_rmdir)}, {HOOK(on_cgroup_mkdir)},
};

static struct bpf_program *program_at(struct hooks *hooks, gsize offset)
{
    return G_STRUCT_MEMBER(struct bpf_program *, hooks, offset);
}

static gboolean load(struct hooks *hooks, Refusals refused)
{
    for (gsize i = 0; i < G_N_ELEMENTS(process_hooks); i++) {
        struct bpf_program *program = program_at(hooks, process_hooks[i].program);
        bpf_program__set_autoload(program, !refusals_have(refused, program));
    }
    return hooks__load(hooks) == 0;
}

/* Returns FALSE where /proc alone would see more. */
static gboolean attach_process_hooks(struct hooks *hooks, const CaptureSettings *settings, Refusals *refused)
{
    for (gsize i = 0; i < G_N_ELEMENTS(process_hooks); i++) {
        const ProcessHook *hook = &process_hooks[i];
        if (program_attach(program_at(hooks, hook->program), G_STRUCT_MEMBER_P(hooks, hook->link)))
            continue;
        refusals_add(refused, program_at(hooks, hook->program));
        if (hook->follows_descent && (settings->launched || settings->launchers))
            return FALSE;
    }
    return hooks->links.on_fork || hooks->links.on_exec || hooks->links.on_exit;
}

typedef struct {
    const CaptureSettings *settings;
    const CgroupTree *tree;
    struct btf *kernel;
    FileHooks *files;
    Refusals unloadable;
    gboolean is_hopeless; /* no other way with the file hooks would help */
    GError *failure;      /* the last */
} Loading;

/* Attaching is the only sure test of a file hook. Takes `hooks`, which are open or NULL. */
static struct hooks *try_hooks(Loading *loading, struct hooks *hooks, const FileHooks *way)
{
    FileHooks *files = loading->files;
    *files = (FileHooks){way->way, way->counting, hooks, loading->unloadable};
    g_clear_error(&loading->failure);
    if (hooks && !set_constants(hooks, loading->settings, loading->tree, &loading->failure)) {
        loading->is_hopeless = TRUE;
        hooks__destroy(hooks);
        return NULL;
    }
    if (hooks && file_hooks_prepare(files, loading->kernel) && load(hooks, files->refused) &&
        file_hooks_start(files)) {
        if (attach_process_hooks(hooks, loading->settings, &files->refused))
            return hooks;
        loading->is_hopeless = TRUE;
    }
    fail_errno(&loading->failure, "the kernel refuses the BPF hooks");
    error_advise(&loading->failure, "set JOBTRAIL_DEBUG=1 for its reasons");
    hooks__destroy(hooks);
    file_hooks_clear(files);
    return NULL;
}

static struct hooks *try_both_builds(Loading *loading, const FileHooks *way)
{
    struct hooks *hooks = NULL;
    if (btf__find_by_name_kind(loading->kernel, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0)
        hooks = try_hooks(loading, (struct hooks *)direct_hooks__open(), way);
    if (hooks)
        log_debug("the hooks read with direct loads");
    return hooks || loading->is_hopeless ? hooks : try_hooks(loading, hooks__open(), way);
}

/* Takes those in turn that are wanted. */
static struct hooks *try_ways(Loading *loading, gsize from, gsize to)
{
    const CaptureSettings *settings = loading->settings;
    struct hooks *hooks = NULL;
    for (const FileHooks *way = best_first + from; !hooks && !loading->is_hopeless && way < best_first + to;
         way++) {
        if (way->way == FILES_UNSEEN ||
            (way->counting ? settings->files.file != NULL : settings->endings != NULL))
            hooks = try_both_builds(loading, way);
    }
    return hooks;
}

static void try_alone(Loading *loading, gsize offset)
{
    struct hooks *hooks = hooks__open();
    if (hooks && set_constants(hooks, loading->settings, loading->tree, NULL) &&
        file_hooks_prepare(&(FileHooks){FILES_UNSEEN, FALSE, hooks}, loading->kernel)) {
        for (gsize at = offsetof(struct hooks, progs); at < offsetof(struct hooks, links);
             at += sizeof(void *))
            bpf_program__set_autoload(program_at(hooks, at), at == offset);
        if (hooks__load(hooks) != 0)
            refusals_add(&loading->unloadable, program_at(hooks, offset));
    }
    hooks__destroy(hooks);
}

/* A failed load does not say which program it failed on. Finding out is slow, so that waits until the ways
 * that lack nothing have failed. */
static struct hooks *try_all(Loading *loading)
{
    const CaptureSettings *settings = loading->settings;
    gsize ways = G_N_ELEMENTS(best_first), whole_ways = settings->files.file ? 2
                                                        : settings->endings  ? 4
                                                                             : ways;
    struct hooks *hooks = try_ways(loading, 0, whole_ways);
    if (hooks || loading->is_hopeless)
        return hooks;
    for (gsize i = 0; i < G_N_ELEMENTS(process_hooks); i++)
        try_alone(loading, process_hooks[i].program);
    try_alone(loading, offsetof(struct hooks, progs.on_regrouping));
    try_alone(loading, offsetof(struct hooks, progs.on_failing_exit));
    hooks = try_ways(loading, loading->unloadable ? 0 : whole_ways, ways);
    FileHooks *files = loading->files;
    if (hooks && (settings->files.file ? !files->counting : settings->endings && files->way == FILES_UNSEEN))
        refusals_add(&files->refused, hooks->progs.on_call);
    return hooks;
}

/* Before Linux 5.11, maps count as locked memory. A launched command must not inherit the raised limit. */
struct hooks *loader_start(const CaptureSettings *settings, const CgroupTree *tree, FileHooks *files,
                           GError **error)
{
    libbpf_set_print(print_libbpf);
    Loading loading = {settings, tree, btf__parse("/sys/kernel/btf/vmlinux", NULL), files};
    if (libbpf_get_error(loading.kernel)) {
        fail_errno(error, "cannot read the kernel's BTF");
        return NULL;
    }
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    struct hooks *hooks = try_all(&loading);
    setrlimit(RLIMIT_MEMLOCK, &limit);
    btf__free(loading.kernel);
    if (!hooks)
        g_propagate_error(error, loading.failure);
    return hooks;
}
