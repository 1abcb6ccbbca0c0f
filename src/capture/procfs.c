/* The source that needs nothing: it sees the processes that are alive during a sweep, and those that the
 * preload library tells of. */
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "capture/cgroup_news.h"
#include "capture/lineages.h"
#include "capture/preload/collector.h"
#include "capture/proc_reader.h"

/* Nothing tells of a new launcher, so a drain looks for one, but no more often than this. */
static const gint64 closest_searches_us = SECOND_US / 2;

typedef struct {
    CaptureSettings settings;
    CgroupTree *tree;
    CgroupNews *news;
    GArray *strangers; /* a ProcessEvent for each of the children that this process had before the launch */
    Collector *collector; /* may be NULL */
    ThreadLedger *threads;
    Lineages *lineages; /* may be NULL */
    gint64 next_search_us;
} Procfs;

typedef struct {
    GArray *events;       /* ProcessEvent */
    GHashTable *position; /* pid to index in `events`, plus one */
    gboolean whole;
    const GArray *strangers; /* may be NULL */
    ThreadLedger *threads;   /* likewise */
} Sweep;

static void watch_cgroup(void *data, const WatchedCgroup *cgroup)
{
    cgroup_news_watch(((Procfs *)data)->news, cgroup);
}

static void unwatch_cgroup(void *data, GroupId group)
{
    cgroup_news_unwatch(((Procfs *)data)->news, group);
}

static gboolean pass_on_added(void *context, const CgroupEvent *event)
{
    const Procfs *procfs = context;
    gboolean looks_below = procfs->settings.listener.cgroup_added(procfs->settings.listener.context, event);
    if (procfs->collector && !looks_below)
        collector_add_cgroup(procfs->collector, event);
    return looks_below;
}

static void pass_on_removed(void *context, GroupId group)
{
    const Procfs *procfs = context;
    if (procfs->collector)
        collector_remove_cgroup(procfs->collector, group);
    procfs->settings.listener.cgroup_removed(procfs->settings.listener.context, group);
}

static Collector *start_collector(const Procfs *procfs)
{
    g_autoptr(GError) error = NULL;
    Collector *collector = collector_new(&procfs->settings, procfs->news->inotify, &error);
    if (!collector && !procfs->settings.launched)
        log_line("%s; going on without them (choose another drop_directory in [capture])", error->message);
    return collector;
}

static GArray *find_strangers(void);

static void *procfs_open(const CaptureSettings *settings, GError **error)
{
    CgroupNews *news = cgroup_news_new();
    if (news->inotify < 0 && settings->anchors) {
        fail_errno(error, "cannot watch cgroups");
        error_advise(error, "raise fs.inotify.max_user_instances");
        cgroup_news_free(news);
        return NULL;
    }
    Procfs *procfs = g_new(Procfs, 1);
    CaptureSettings for_tree = *settings;
    for_tree.listener = (CaptureListener){
        .cgroup_added = pass_on_added, .cgroup_removed = pass_on_removed, .context = procfs};
    *procfs = (Procfs){*settings, cgroup_tree_new(&for_tree, watch_cgroup, unwatch_cgroup, procfs), news,
                       settings->launched ? find_strangers() : NULL};
    procfs->collector = start_collector(procfs);
    procfs->threads = thread_ledger_new();
    procfs->lineages = lineages_new(settings);
    return procfs;
}

static int procfs_descriptor(void *source)
{
    return ((Procfs *)source)->news->inotify;
}

static void search_lineages(Procfs *procfs)
{
    lineages_search(procfs->lineages);
    procfs->next_search_us = clock_boot_us() + closest_searches_us;
}

static void procfs_drain(void *source)
{
    Procfs *procfs = source;
    cgroup_news_follow(procfs->news, procfs->tree);
    if (procfs->lineages && clock_boot_us() >= procfs->next_search_us)
        search_lineages(procfs);
    if (procfs->collector)
        collector_drain(procfs->collector);
}

static gboolean is_stranger(const Sweep *sweep, ProcessId process)
{
    for (guint i = 0; sweep->strangers && i < sweep->strangers->len; i++) {
        if (g_array_index(sweep->strangers, ProcessEvent, i).process == process)
            return TRUE;
    }
    return FALSE;
}

/* Adds the process, unless the sweep has it. If `expected` is not 0, the pid must still be that one's. */
static void sweep_pid(Sweep *sweep, GroupId group, int pid, ProcessId expected)
{
    if (g_hash_table_contains(sweep->position, GINT_TO_POINTER(pid)))
        return;
    ProcessEvent event;
    ProcResult result = proc_follow_usage(pid, sweep->threads, &event);
    sweep->whole &= result != PROC_STUCK;
    if (result != PROC_READ || is_stranger(sweep, event.process) || (expected && event.process != expected))
        return;
    event.group = group;
    g_array_append_val(sweep->events, event);
    g_hash_table_insert(sweep->position, GINT_TO_POINTER(pid), GUINT_TO_POINTER(sweep->events->len));
}

static void sweep_pids(Sweep *sweep, GroupId group, const GArray *pids)
{
    for (guint i = 0; i < pids->len; i++)
        sweep_pid(sweep, group, g_array_index(pids, int, i), 0);
}

/* A launcher and its helpers get a place without a position, which keeps them out of any cgroup's group. */
static void sweep_lineages(Sweep *sweep, const Lineages *lineages)
{
    g_autoptr(GArray) found = lineages_list(lineages);
    for (guint i = 0; i < found->len; i++) {
        const Kin *kin = &g_array_index(found, Kin, i);
        if (kin->role == KIN_JOB)
            sweep_pid(sweep, kin->group, process_id_pid(kin->process), kin->process);
        else
            g_hash_table_insert(sweep->position, GINT_TO_POINTER(process_id_pid(kin->process)), NULL);
    }
}

static void sweep_children(Sweep *sweep, int pid)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (const char *thread; listing && (thread = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(tasks, thread, "children", NULL);
        pids_read(pids, path);
    }
    sweep_pids(sweep, LAUNCHED_GROUP, pids);
}

static GArray *find_strangers(void)
{
    g_autoptr(GHashTable) position = g_hash_table_new(NULL, NULL);
    Sweep sweep = {g_array_new(FALSE, FALSE, sizeof(ProcessEvent)), position};
    sweep_children(&sweep, getpid());
    return sweep.events;
}

static void sweep_descendants(Sweep *sweep)
{
    guint first = sweep->events->len;
    sweep_children(sweep, getpid());
    for (guint i = first; i < sweep->events->len; i++)
        sweep_children(sweep, process_id_pid(g_array_index(sweep->events, ProcessEvent, i).process));
}

static void complete_parents(Sweep *sweep)
{
    for (guint i = 0; i < sweep->events->len; i++) {
        ProcessEvent *event = &g_array_index(sweep->events, ProcessEvent, i);
        guint position = GPOINTER_TO_UINT(
            g_hash_table_lookup(sweep->position, GINT_TO_POINTER(process_id_pid(event->parent))));
        if (position)
            event->parent = g_array_index(sweep->events, ProcessEvent, position - 1).process;
    }
}

static gboolean procfs_sweep(void *source)
{
    Procfs *procfs = source;
    cgroup_news_follow(procfs->news, procfs->tree);
    gint64 began_us = clock_boot_us();
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(ProcessEvent));
    g_autoptr(GHashTable) position = g_hash_table_new(NULL, NULL);
    Sweep sweep = {events, position, TRUE, procfs->strangers, procfs->threads};
    if (procfs->settings.launched)
        sweep_descendants(&sweep);
    g_autoptr(GArray) exited = procfs->lineages ? lineages_find_exited(procfs->lineages) : NULL;
    if (procfs->lineages) {
        search_lineages(procfs);
        sweep_lineages(&sweep, procfs->lineages);
    }
    g_autoptr(GList) cgroups = cgroup_tree_list(procfs->tree);
    for (GList *item = cgroups; item; item = item->next) {
        const WatchedCgroup *cgroup = item->data;
        g_autoptr(GArray) pids = cgroup_list_pids(cgroup->directory, cgroup->leaf);
        sweep_pids(&sweep, cgroup->group, pids);
    }
    complete_parents(&sweep);
    if (sweep.whole)
        thread_ledger_prune(procfs->threads);
    if (procfs->collector)
        collector_join_sweep(procfs->collector, events, began_us);
    capture_report_sweep(&procfs->settings.listener, events);
    for (guint i = 0; exited && i < exited->len; i++)
        lineages_end(procfs->lineages, g_array_index(exited, GroupId, i));
    return sweep.whole;
}

static void procfs_close(void *source)
{
    Procfs *procfs = source;
    g_clear_pointer(&procfs->collector, collector_free);
    cgroup_tree_free(procfs->tree);
    g_clear_pointer(&procfs->lineages, lineages_free);
    cgroup_news_free(procfs->news);
    g_clear_pointer(&procfs->strangers, g_array_unref);
    thread_ledger_free(procfs->threads);
    g_free(procfs);
}

const CaptureType procfs_capture = {
    "procfs", FALSE, procfs_open, procfs_descriptor, procfs_drain, procfs_sweep, procfs_close,
};

static const Collector *collector_of(const Capture *capture)
{
    return capture->type == &procfs_capture ? ((const Procfs *)capture->source)->collector : NULL;
}

const char *capture_drop_directory(const Capture *capture)
{
    return collector_of(capture) ? collector_directory(collector_of(capture)) : NULL;
}

gboolean capture_has_note_of(const Capture *capture, int pid)
{
    return collector_of(capture) && collector_knows(collector_of(capture), pid);
}

void capture_discount_notes(const Capture *capture, Usage *usage)
{
    if (collector_of(capture))
        collector_discount(collector_of(capture), usage);
}
