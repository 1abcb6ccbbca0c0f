#include "capture/bpf/loader.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

/* The best first. */
typedef enum {
    FILES_BY_FENTRY,
    FILES_BY_TRACEPOINT,
    FILES_UNSEEN,
} FileHooks;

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
        if (i == MOST_ANCHORS || strlen(anchors[i].text) >= ANCHOR_BYTES)
            return fail(error, ERROR_FAILED, "BPF cannot watch for a cgroup named %s", anchors[i].text);
        struct anchor *anchor = &constants->anchors[i];
        anchor->length = g_strlcpy(anchor->text, anchors[i].text, ANCHOR_BYTES);
        anchor->hierarchy_number = cgroup_hierarchy_number(anchors[i].hierarchy);
        anchor->at_start = anchors[i].match != ANCHOR_SUFFIX;
        anchor->at_end = anchors[i].match != ANCHOR_PREFIX;
    }
    return TRUE;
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
    if (!settings->launched)
        bpf_map__set_max_entries(hooks->maps.launched, 1);
    for (CgroupHierarchy hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++)
        constants->hierarchy_roots[hierarchy] = cgroup_tree_root(tree, hierarchy);
    set_endings(constants, settings->endings);
    return set_anchors(constants, settings->anchors, error);
}

static gboolean attach(struct bpf_program *program, struct bpf_link **link)
{
    if (!*link && bpf_program__fd(program) >= 0) {
        *link = bpf_program__attach(program);
        if (libbpf_get_error(*link))
            *link = NULL;
    }
    return *link != NULL;
}

static void detach(struct bpf_link **link)
{
    g_clear_pointer(link, bpf_link__destroy);
}

#define ATTACH(hooks, name) attach((hooks)->progs.name, &(hooks)->links.name)

void loader_watch_files(struct hooks *hooks, gboolean on)
{
    hooks->bss->epoch++;
    hooks->bss->watching_files =
        on && ((ATTACH(hooks, on_open) && ATTACH(hooks, on_mmap)) || ATTACH(hooks, on_call));
    if (hooks->bss->watching_files)
        return;
    detach(&hooks->links.on_open);
    detach(&hooks->links.on_mmap);
    detach(&hooks->links.on_call);
}

/* Attaching is the only sure test of a file hook. Ends come before beginnings, so that no process is seen to
 * start and not to end. */
static gboolean load(struct hooks *hooks, FileHooks files)
{
    bpf_program__set_autoload(hooks->progs.on_open, files == FILES_BY_FENTRY);
    bpf_program__set_autoload(hooks->progs.on_mmap, files == FILES_BY_FENTRY);
    bpf_program__set_autoload(hooks->progs.on_call, files == FILES_BY_TRACEPOINT);
    if (hooks__load(hooks) != 0)
        return FALSE;
    loader_watch_files(hooks, TRUE);
    if (files != FILES_UNSEEN && !hooks->bss->watching_files)
        return FALSE;
    return ATTACH(hooks, on_sweep) && ATTACH(hooks, on_free) && ATTACH(hooks, on_exit) &&
           ATTACH(hooks, on_signal) && ATTACH(hooks, on_exec) && ATTACH(hooks, on_fork) &&
           ATTACH(hooks, on_cgroup_attach) && ATTACH(hooks, on_cgroup_rmdir) &&
           ATTACH(hooks, on_cgroup_mkdir);
}

static struct hooks *try_hooks(const CaptureSettings *settings, const CgroupTree *tree, FileHooks files,
                               GError **error)
{
    struct hooks *hooks = hooks__open();
    if (hooks && !set_constants(hooks, settings, tree, error)) {
        hooks__destroy(hooks);
        return NULL;
    }
    if (hooks && load(hooks, files))
        return hooks;
    fail_errno(error, "the kernel refuses the BPF hooks");
    error_advise(error, "set JOBTRAIL_DEBUG=1 for its reasons");
    hooks__destroy(hooks);
    return NULL;
}

/* Before Linux 5.11, maps count as locked memory. A launched command must not inherit the raised limit. */
struct hooks *loader_start(const CaptureSettings *settings, const CgroupTree *tree, GError **error)
{
    struct rlimit limit;
    struct hooks *hooks = NULL;
    libbpf_set_print(print_libbpf);
    getrlimit(RLIMIT_MEMLOCK, &limit);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    for (FileHooks files = settings->endings ? FILES_BY_FENTRY : FILES_UNSEEN;
         !hooks && files <= FILES_UNSEEN; files++)
        hooks = try_hooks(settings, tree, files, files == FILES_UNSEEN ? error : NULL);
    setrlimit(RLIMIT_MEMLOCK, &limit);
    if (hooks && settings->endings)
        log_debug("file hooks: %s", bpf_program__fd(hooks->progs.on_open) >= 0   ? "fentry"
                                    : bpf_program__fd(hooks->progs.on_call) >= 0 ? "tracepoint"
                                                                                 : "none");
    return hooks;
}
