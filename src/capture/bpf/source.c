/* The source that sees every process: reads the hooks' ring and maps. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "capture/bpf/decoder.h"
#include "capture/bpf/launchers.h"
#include "capture/bpf/loader.h"
#include "capture/bpf/names.h"
#include "capture/bpf/stand_ins.h"
#include "capture/proc_reader.h"

G_STATIC_ASSERT((int)HIERARCHIES == (int)CGROUP_HIERARCHY_COUNT);

/* How long an exit waits for its CPU time, which comes once the parent has collected the process. */
static const gint64 hold_us = 2 * SECOND_US;
static const gint64 tidy_interval_us = 10 * SECOND_US;

/* Hands control back now and then, however fast jobs write. */
enum {
    MOST_MESSAGES_AT_ONCE = 100000,
    MOST_RECOUNTS = 4,
    ENOUGH = -EAGAIN
};

typedef struct {
    CaptureListener listener;
    FileListener files;
    struct hooks *hooks;
    FileHooks file_hooks;
    FileCounter *counter; /* may be NULL */
    struct ring_buffer *ring;
    Decoder *decoder;
    CgroupTree *tree;
    CgroupNews *news; /* may be NULL */
    Launchers launchers;
    gboolean searched;
    guint64 sweeps;
    int messages_left;
    guint64 lost_in_groups, lost_elsewhere, skipped; /* as last reported */
    GHashTable *lost_by_group;                       /* GroupId to count, likewise */
    gint64 tidy_us; /* when to clear removed groups away; 0 if there are none */
} BpfSource;

static void watch_cgroup(void *data, const WatchedCgroup *cgroup)
{
    BpfSource *source = data;
    struct group group = {.depth = cgroup->depth};
    if (cgroup->group &&
        bpf_map_update_elem(bpf_map__fd(source->hooks->maps.groups), &cgroup->group, &group, BPF_NOEXIST) !=
            0 &&
        errno != EEXIST)
        source->listener.events_lost(source->listener.context, 0, 1);
    file_hooks_announce_change(&source->file_hooks);
    if (source->news && cgroup->directory)
        cgroup_news_watch(source->news, cgroup);
}

/* The kernel's path starts at the machine's root, and the agent's may be further down. */
static void take_cgroup(BpfSource *source, const struct cgroup_message *message)
{
    const char *path = message->path + strlen(message->path);
    for (guint64 left = message->depth; left > 0 && path > message->path;)
        left -= *--path == '/';
    cgroup_tree_add(source->tree, message->head.group, path, (gint64)(message->head.time_ns / 1000));
    if (source->counter)
        file_counter_add_group(source->counter, message->head.group);
}

static void take_launcher(BpfSource *source, const struct exec_message *message)
{
    GroupId group = message->thread.identity.head.group;
    Program program = decoder_read_program(source->decoder, message);
    if (launchers_add(&source->launchers, group, &program) && source->counter)
        file_counter_add_group(source->counter, group);
    g_bytes_unref(program.arguments);
}

static void plan_tidying(BpfSource *source)
{
    if (!source->tidy_us)
        source->tidy_us = clock_boot_us() + tidy_interval_us;
}

/* The hook on removals has marked it already, unless that is refused or came before the group was known. */
static void unwatch_cgroup(void *data, GroupId key)
{
    BpfSource *source = data;
    int map = bpf_map__fd(source->hooks->maps.groups);
    struct group group;
    if (bpf_map_lookup_elem(map, &key, &group) == 0 && !group.removed_ns) {
        group.removed_ns = clock_boot_us() * 1000;
        bpf_map_update_elem(map, &key, &group, BPF_EXIST);
    }
    plan_tidying(source);
    if (source->news)
        cgroup_news_unwatch(source->news, key);
}

static int take_message(void *context, void *data, G_GNUC_UNUSED size_t size)
{
    BpfSource *source = context;
    const struct head *message = data;
    if (message->type == MESSAGE_CGROUP_ADDED) {
        take_cgroup(source, data);
    } else if (message->type == MESSAGE_CGROUP_REMOVED) {
        cgroup_tree_remove(source->tree, message->group);
        plan_tidying(source);
    } else if (message->type == MESSAGE_LAUNCHER_ADDED) {
        take_launcher(source, data);
    } else if (message->type == MESSAGE_LAUNCHER_ENDED) {
        lineages_end(source->launchers.lineages, message->group);
        plan_tidying(source);
    } else if (message->type == MESSAGE_NAME) {
        file_counter_take_name(source->counter, data);
    } else if (message->type == MESSAGE_FAILURE) {
        names_report_failure(&source->files, data);
    } else {
        decoder_take(source->decoder, message);
    }
    return --source->messages_left > 0 ? 0 : ENOUGH;
}

static void report_group_loss(BpfSource *source, GroupId key, guint64 lost)
{
    gsize reported = GPOINTER_TO_SIZE(g_hash_table_lookup(source->lost_by_group, GSIZE_TO_POINTER(key)));
    if (lost <= reported)
        return;
    g_hash_table_insert(source->lost_by_group, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(lost));
    source->listener.events_lost(source->listener.context, key, (gint64)(lost - reported));
}

/* Reports each group's losses, and deletes those whose last processes have had their time. */
static void visit_groups(BpfSource *source, gint64 now_us)
{
    int map = bpf_map__fd(source->hooks->maps.groups);
    GroupId next;
    gboolean was_due = source->tidy_us && now_us >= source->tidy_us;
    source->tidy_us = 0;
    for (gboolean more = bpf_map_get_next_key(map, NULL, &next) == 0; more;) {
        GroupId key = next;
        struct group group = {0};
        more = bpf_map_get_next_key(map, &key, &next) == 0;
        bpf_map_lookup_elem(map, &key, &group);
        if (group_is_lineage(key) && !group.removed_ns)
            launchers_recover(&source->launchers, key);
        report_group_loss(source, key, group.lost);
        if (group.removed_ns && (gint64)(group.removed_ns / 1000) < now_us - hold_us) {
            bpf_map_delete_elem(map, &key);
            bpf_map_delete_elem(bpf_map__fd(source->hooks->maps.accounts), &key);
            file_hooks_announce_change(&source->file_hooks);
            g_hash_table_remove(source->lost_by_group, GSIZE_TO_POINTER(key));
        } else if (group.removed_ns) {
            plan_tidying(source);
        }
    }
    if (was_due && source->launchers.lineages)
        launchers_tidy(&source->launchers);
}

static guint64 count_skipped(const BpfSource *source)
{
    const struct hooks *hooks = source->hooks;
    const struct bpf_program *const programs[] = {hooks->progs.on_fork, hooks->progs.on_exec,
                                                  hooks->progs.on_exit, hooks->progs.on_cgroup_mkdir,
                                                  hooks->progs.on_cgroup_rmdir};
    guint64 skipped = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(programs); i++)
        skipped += program_count_skipped(programs[i]);
    return skipped;
}

static void report_loss(BpfSource *source, guint64 *reported, guint64 lost)
{
    if (lost > *reported)
        source->listener.events_lost(source->listener.context, 0, (gint64)(lost - *reported));
    *reported = lost;
}

static gboolean read_threads(const BpfSource *source, GByteArray *threads)
{
    auto_descriptor iterator = bpf_iter_create(bpf_link__fd(source->hooks->links.on_sweep));
    guint8 buffer[16384];
    ssize_t length = -1;
    /* EAGAIN means that it has passed over many tasks without output. */
    while (iterator >= 0 && (length = read(iterator, buffer, sizeof buffer)) != 0) {
        if (length > 0)
            g_byte_array_append(threads, buffer, length);
        else if (errno != EAGAIN && errno != EINTR)
            break;
    }
    return length == 0;
}

static void run_iterator(void *source)
{
    g_autoptr(GByteArray) threads = g_byte_array_new();
    read_threads(source, threads);
}

static void find_running_jobs(BpfSource *source)
{
    cgroup_tree_search(source->tree);
    if (source->launchers.lineages)
        launchers_adopt(&source->launchers, run_iterator, source);
    source->searched = TRUE;
}

static void bpf_drain(void *data)
{
    BpfSource *source = data;
    gint64 now_us = clock_boot_us();
    guint64 in_groups = source->hooks->bss->lost_in_groups, elsewhere = source->hooks->bss->lost_elsewhere;
    guint64 skipped = count_skipped(source);
    gboolean lost = in_groups != source->lost_in_groups || elsewhere != source->lost_elsewhere ||
                    skipped != source->skipped;
    /* Before the ring is read, since an idle node's skips are no concern of the job that wakes it. */
    report_loss(source, &source->skipped, skipped);
    if (!source->searched)
        find_running_jobs(source);

    source->messages_left = MOST_MESSAGES_AT_ONCE;
    if (ring_buffer__consume(source->ring) != ENOUGH)
        decoder_expire(source->decoder, source->hooks->links.on_free ? now_us - hold_us : G_MAXINT64);
    stand_ins_look(&source->file_hooks, source->news, source->tree);

    /* The search comes first, so that a job whose very start was lost is there to get its gap. */
    if (lost)
        cgroup_tree_search(source->tree);
    if (lost || (source->tidy_us && now_us >= source->tidy_us))
        visit_groups(source, now_us);
    source->lost_in_groups = in_groups;
    report_loss(source, &source->lost_elsewhere, elsewhere);
}

/* Since Linux 6.2 each CPU keeps a few pages' count to itself, which can be all that a small process has.
 * /proc may add those up. */
static void recount_small_processes(GArray *events)
{
    int left = MOST_RECOUNTS;
    for (guint i = 0; i < events->len && left > 0; i++) {
        ProcessEvent *event = &g_array_index(events, ProcessEvent, i), read;
        if (event->memory.anonymous_bytes != 0)
            continue;
        ProcResult result = proc_read_usage(process_id_pid(event->process), &read);
        left = result == PROC_STUCK ? 0 : left - 1;
        if (result == PROC_READ && read.process == event->process && read.memory.anonymous_bytes > 0)
            event->memory.anonymous_bytes = read.memory.anonymous_bytes;
    }
}

/* The second drain brings the forks and execs of all that the iterator saw, and the exits of all that it
 * missed. The folding comes before it, so that no thread counts as both alive and ended. */
static gboolean bpf_sweep(void *data)
{
    BpfSource *source = data;
    g_autoptr(GByteArray) threads = g_byte_array_new();
    Lineages *lineages = source->launchers.lineages;
    /* The first sweep has led to the cgroups of the jobs that were running. */
    if (lineages && ++source->sweeps == 2)
        launchers_adopt(&source->launchers, run_iterator, source);
    g_autoptr(GArray) exited = lineages ? lineages_find_exited(lineages) : NULL;
    bpf_drain(source);
    gboolean has_iterator = source->hooks->links.on_sweep != NULL,
             whole = has_iterator && read_threads(source, threads);
    g_autoptr(GArray) events = decoder_fold(source->decoder, (const void *)threads->data,
                                            threads->len / sizeof(struct thread_message));
    if (!has_iterator)
        whole = stand_ins_sweep(source->tree, events);
    bpf_drain(source);
    decoder_end_sweep(source->decoder, events);
    recount_small_processes(events);
    capture_report_sweep(&source->listener, events);
    if (exited && exited->len && source->messages_left > 0) {
        launchers_end(&source->launchers, exited);
        plan_tidying(source);
    }
    return whole && source->messages_left > 0;
}

static void bpf_watch_files(void *data, gboolean on)
{
    file_hooks_watch(&((BpfSource *)data)->file_hooks, on);
}

static void bpf_repeat(void *data)
{
    ((BpfSource *)data)->hooks->bss->epoch++;
}

static FileCounter *bpf_counter(void *data)
{
    return ((BpfSource *)data)->counter;
}

static char *bpf_describe_lack(void *data, gboolean *hides_processes)
{
    Refusals refused = ((BpfSource *)data)->file_hooks.refused;
    *hides_processes = refusals_hide_processes(refused);
    return refusals_describe(refused);
}

static int bpf_descriptor(void *data)
{
    return ring_buffer__epoll_fd(((BpfSource *)data)->ring);
}

static void bpf_close(void *data)
{
    BpfSource *source = data;
    ring_buffer__free(source->ring);
    g_clear_pointer(&source->counter, file_counter_free);
    hooks__destroy(source->hooks);
    file_hooks_clear(&source->file_hooks);
    decoder_free(source->decoder);
    cgroup_tree_free(source->tree);
    g_clear_pointer(&source->news, cgroup_news_free);
    g_clear_pointer(&source->launchers.lineages, lineages_free);
    g_hash_table_unref(source->lost_by_group);
    g_free(source);
}

static gboolean start(BpfSource *source, const CaptureSettings *settings, GError **error)
{
    if (!(source->hooks = loader_start(settings, source->tree, &source->file_hooks, error)))
        return FALSE;
    if (source->file_hooks.counting)
        source->counter = file_counter_new(&source->file_hooks, &settings->files, &settings->guide);
    source->ring = ring_buffer__new(bpf_map__fd(source->hooks->maps.ring), take_message, source, NULL);
    if (!source->ring)
        return fail_errno(error, "cannot map the BPF ring");
    source->news = stand_ins_start(&source->file_hooks, bpf_descriptor(source));
    if (settings->launched)
        watch_cgroup(source, &(WatchedCgroup){LAUNCHED_GROUP});
    if (settings->launched && source->counter)
        file_counter_plan(source->counter, LAUNCHED_GROUP, (CountingPlan){0});
    return TRUE;
}

static void *bpf_open(const CaptureSettings *settings, GError **error)
{
    if (geteuid() != 0 || access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        fail(error, ERROR_FAILED, "BPF needs %s", geteuid() != 0 ? "root" : "a kernel with BTF");
        return NULL;
    }
    BpfSource *source = g_new0(BpfSource, 1);
    source->listener = settings->listener;
    source->files = settings->files;
    source->decoder = decoder_new(&settings->listener);
    source->tree = cgroup_tree_new(settings, watch_cgroup, unwatch_cgroup, source);
    source->launchers = (Launchers){lineages_new(settings), &source->file_hooks};
    source->lost_by_group = g_hash_table_new(NULL, NULL);
    if (start(source, settings, error))
        return source;
    bpf_close(source);
    return NULL;
}

const CaptureType bpf_capture = {"bpf",      TRUE,        bpf_open,         bpf_descriptor,
                                 bpf_drain,  bpf_sweep,   bpf_close,        bpf_watch_files,
                                 bpf_repeat, bpf_counter, bpf_describe_lack};
