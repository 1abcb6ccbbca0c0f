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

#define ATTACH(hooks, name) program_attach((hooks)->progs.name, &(hooks)->links.name)

/* Ends come before beginnings, so that no process is seen to start and not to end. */
static gboolean attach_process_hooks(struct hooks *hooks)
{
    return ATTACH(hooks, on_sweep) && ATTACH(hooks, on_free) && ATTACH(hooks, on_exit) &&
           ATTACH(hooks, on_signal) && ATTACH(hooks, on_exec) && ATTACH(hooks, on_fork) &&
           ATTACH(hooks, on_cgroup_attach) && ATTACH(hooks, on_cgroup_rmdir) &&
           ATTACH(hooks, on_cgroup_mkdir);
}

/* Attaching is the only sure test of a file hook. Takes `hooks`, which are open or NULL. */
static struct hooks *try_hooks(struct hooks *hooks, const CaptureSettings *settings, const CgroupTree *tree,
                               FileHooks *files, const struct btf *kernel, GError **error)
{
    files->hooks = hooks;
    if (hooks && !set_constants(hooks, settings, tree, error)) {
        hooks__destroy(hooks);
        return NULL;
    }
    if (hooks && file_hooks_prepare(files, kernel) && hooks__load(hooks) == 0 && file_hooks_start(files) &&
        attach_process_hooks(hooks))
        return hooks;
    fail_errno(error, "the kernel refuses the BPF hooks");
    error_advise(error, "set JOBTRAIL_DEBUG=1 for its reasons");
    hooks__destroy(hooks);
    file_hooks_clear(files);
    return NULL;
}

static struct hooks *try_both_builds(const CaptureSettings *settings, const CgroupTree *tree,
                                     FileHooks *files, const struct btf *kernel, GError **error)
{
    struct hooks *hooks = NULL;
    if (btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0)
        hooks = try_hooks((struct hooks *)direct_hooks__open(), settings, tree, files, kernel, NULL);
    if (hooks)
        log_debug("the hooks read with direct loads");
    return hooks ? hooks : try_hooks(hooks__open(), settings, tree, files, kernel, error);
}

/* Before Linux 5.11, maps count as locked memory. A launched command must not inherit the raised limit. */
struct hooks *loader_start(const CaptureSettings *settings, const CgroupTree *tree, FileHooks *files,
                           GError **error)
{
    static const FileHooks best_first[] = {
        {FILES_BY_FUNCTIONS, TRUE},   {FILES_BY_TRACEPOINT, TRUE}, {FILES_BY_FUNCTIONS, FALSE},
        {FILES_BY_TRACEPOINT, FALSE}, {FILES_UNSEEN, FALSE},
    };
    struct rlimit limit;
    struct hooks *hooks = NULL;
    libbpf_set_print(print_libbpf);
    struct btf *kernel = btf__parse("/sys/kernel/btf/vmlinux", NULL);
    if (libbpf_get_error(kernel)) {
        fail_errno(error, "cannot read the kernel's BTF");
        return NULL;
    }
    getrlimit(RLIMIT_MEMLOCK, &limit);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    for (gsize i = 0; !hooks && i < G_N_ELEMENTS(best_first); i++) {
        *files = best_first[i];
        if (files->way == FILES_UNSEEN)
            hooks = try_both_builds(settings, tree, files, kernel, error);
        else if (files->counting ? settings->files.file != NULL : settings->endings != NULL)
            hooks = try_both_builds(settings, tree, files, kernel, NULL);
    }
    setrlimit(RLIMIT_MEMLOCK, &limit);
    btf__free(kernel);
    return hooks;
}
