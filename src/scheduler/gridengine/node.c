#include "scheduler/gridengine/node.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "scheduler/gridengine/active_job.h"
#include "scheduler/gridengine/cell.h"
#include "scheduler/gridengine/fields.h"
#include "scheduler/outbox.h"
#include "scheduler/worker.h"

static const gint64 retry_us = 5 * MILLISECOND_US, round_us = 5 * SECOND_US;

/* How long a directory may take to fill, and how long it is remembered once it is gone. */
static const gint64 filling_us = 2 * SECOND_US, keeping_us = 30 * SECOND_US;

typedef struct {
    gint64 seen_us; /* first, here and in a Job, for is_forgotten */
    int shepherd;   /* the last that was seen in it, or 0 */
    gboolean is_due, was_read;
    gint64 gid;
} Directory;

typedef struct {
    gint64 seen_us;
    gint64 task, uid;
} Job;

struct Node {
    const char *cluster;
    Worker *worker;
    Outbox *outbox;
    int events, bell;
    char *watched; /* an active_jobs, or NULL */

    GMutex lock;             /* for the rest */
    char *spool;             /* the last shepherd's, or NULL */
    GHashTable *directories; /* by path */
    GHashTable *jobs;        /* by JOB.TASK */
};

/* With the lock. A rerun has the directory of the run before it. */
static void want(Node *node, const char *path, int shepherd)
{
    Directory *directory = g_hash_table_lookup(node->directories, path);
    if (directory && shepherd && (directory->shepherd == shepherd || !directory->shepherd)) {
        gboolean is_settled = directory->shepherd || directory->was_read;
        directory->shepherd = shepherd;
        if (is_settled)
            return;
    }
    directory = g_new(Directory, 1);
    *directory = (Directory){g_get_monotonic_time(), shepherd, TRUE, FALSE, UNKNOWN};
    g_hash_table_replace(node->directories, g_strdup(path), directory);
    eventfd_write(node->bell, 1);
}

static void want_within(Node *node, const char *parent, int levels)
{
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (!g_ascii_isdigit(*name))
            continue;
        g_mutex_lock(&node->lock);
        if (!g_hash_table_contains(node->directories, path))
            want(node, path, 0);
        g_mutex_unlock(&node->lock);
        if (levels > 1)
            want_within(node, path, levels - 1);
    }
}

/* Without hooks, a short job's shepherd is never seen. */
static void watch_spool(Node *node)
{
    g_autofree char *spool = cell_find_node_spool();
    g_mutex_lock(&node->lock);
    if (!spool)
        spool = g_strdup(node->spool);
    g_mutex_unlock(&node->lock);
    g_autofree char *active = spool ? g_build_filename(spool, "active_jobs", NULL) : NULL;
    if (!active || !g_file_test(active, G_FILE_TEST_IS_DIR))
        return;
    inotify_add_watch(node->events, active, IN_CREATE | IN_ONLYDIR);
    node->watched = g_steal_pointer(&active);
    want_within(node, node->watched, 2);
}

static void read_events(Node *node)
{
    _Alignas(struct inotify_event) char buffer[4096];
    for (gssize size; (size = read(node->events, buffer, sizeof buffer)) > 0;) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const void *)at;
            at += sizeof *event + event->len;
            if (event->mask & IN_IGNORED)
                g_clear_pointer(&node->watched, g_free);
            g_autofree char *path =
                node->watched && event->len ? g_build_filename(node->watched, event->name, NULL) : NULL;
            const Directory *known = path ? g_hash_table_lookup(node->directories, path) : NULL;
            if (path && !(known && known->is_due))
                want(node, path, 0);
        }
    }
}

/* With the lock. */
static void keep_job(Node *node, const ActivePath *place, gint64 task, gint64 uid)
{
    Job *job = g_new(Job, 1);
    *job = (Job){g_get_monotonic_time(), task, uid};
    g_hash_table_replace(node->jobs, gridengine_job_id(place->number, place->task), job);
}

static void tell_loss(Node *node, gint64 number, gint64 task)
{
    g_autofree char *job = gridengine_job_id(number, task);
    outbox_add_gap(node->outbox, job, "script-missed",
                   "Grid Engine's spool had no script that could be read");
}

static void send_records(Node *node, const ActivePath *place, const ActiveJob *job)
{
    Record *records[] = {(Record *)job->submission, (Record *)job->state};
    for (gsize i = 0; i < G_N_ELEMENTS(records); i++) {
        if (!records[i])
            continue;
        records[i]->cluster = g_strdup(node->cluster);
        outbox_add(node->outbox, records[i]);
    }
    if (job->script_is_lost)
        tell_loss(node, place->number, job->task);
}

/* Returns whether to try again. While the output fails, scripts that find no room are lost with a gap. */
static gboolean read_directory(Node *node, const char *path)
{
    g_auto(ActivePath) place = {0};
    g_auto(ActiveJob) job = {0};
    gboolean was_read = active_path_parse(path, &place) && active_job_read(path, &job);
    if (job.submission && outbox_is_full(node->outbox)) {
        record_clear(&job.submission);
        job.script_is_lost = TRUE;
    }
    send_records(node, &place, &job);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
    Directory *directory = g_hash_table_lookup(node->directories, path);
    if (!was_read && g_get_monotonic_time() - directory->seen_us < filling_us)
        return TRUE;
    directory->is_due = FALSE;
    directory->was_read = was_read;
    directory->gid = was_read ? job.gid : UNKNOWN;
    if (was_read)
        keep_job(node, &place, job.task, job.uid);
    else if (directory->shepherd && !place.parallel_task)
        tell_loss(node, place.number, place.task > 1 ? place.task : 0);
    return FALSE;
}

static GPtrArray *list_directories(Node *node, gboolean due)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter all;
    g_hash_table_iter_init(&all, node->directories);
    for (void *path, *directory; g_hash_table_iter_next(&all, &path, &directory);) {
        if (((const Directory *)directory)->is_due == due)
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

/* Returns whether some are left. */
static gboolean read_due(Node *node)
{
    g_autoptr(GPtrArray) paths = list_directories(node, TRUE);
    gboolean left = FALSE;
    for (guint i = 0; i < paths->len; i++)
        left |= read_directory(node, paths->pdata[i]);
    return left;
}

static gboolean is_forgotten(G_GNUC_UNUSED void *key, void *seen_us, G_GNUC_UNUSED void *unused)
{
    return g_get_monotonic_time() - *(const gint64 *)seen_us > keeping_us;
}

static void forget_ended(Node *node)
{
    g_autoptr(GPtrArray) paths = list_directories(node, FALSE);
    for (guint i = 0; i < paths->len; i++) {
        g_auto(ActivePath) place = {0};
        if (!active_path_parse(paths->pdata[i], &place) || access(paths->pdata[i], F_OK) != 0)
            continue;
        g_autofree char *key = gridengine_job_id(place.number, place.task);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
        Job *job = g_hash_table_lookup(node->jobs, key);
        Directory *directory = g_hash_table_lookup(node->directories, paths->pdata[i]);
        directory->seen_us = g_get_monotonic_time();
        if (job)
            job->seen_us = directory->seen_us;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
    g_hash_table_foreach_remove(node->directories, is_forgotten, NULL);
    g_hash_table_foreach_remove(node->jobs, is_forgotten, NULL);
}

static void run(Worker *worker, void *data)
{
    Node *node = data;
    struct pollfd sources[] = {
        {worker_stop_descriptor(worker), POLLIN}, {node->bell, POLLIN}, {node->events, POLLIN}};
    for (gint64 next_round_us = 0; !sources[0].revents;) {
        eventfd_read(node->bell, &(eventfd_t){0});
        if (!node->watched)
            watch_spool(node);
        read_events(node);
        gboolean left = read_due(node), flushed = outbox_flush(node->outbox);
        if (g_get_monotonic_time() >= next_round_us) {
            forget_ended(node);
            next_round_us = g_get_monotonic_time() + round_us;
        }
        poll(sources, G_N_ELEMENTS(sources),
             (int)((left      ? retry_us
                    : flushed ? round_us
                              : SECOND_US) /
                   MILLISECOND_US));
    }
    read_due(node);
    outbox_flush_now(node->outbox);
}

Node *node_start(const SchedulerSettings *settings, const char *cluster, GError **error)
{
    Node *node = g_new0(Node, 1);
    g_mutex_init(&node->lock);
    node->cluster = cluster;
    node->outbox = outbox_new(settings->output, cluster, "job scripts", NULL, NULL);
    node->directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    node->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    node->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if ((node->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0) {
        fail_errno(error, "cannot watch Grid Engine's jobs");
    } else {
        watch_spool(node);
        read_due(node);
        node->worker = worker_start("gridengine", run, node, error);
    }
    if (!node->worker)
        g_clear_pointer(&node, node_stop);
    return node;
}

void node_stop(Node *node)
{
    g_clear_pointer(&node->worker, worker_stop);
    outbox_free(node->outbox);
    descriptor_clear(&node->events);
    descriptor_clear(&node->bell);
    g_hash_table_unref(node->directories);
    g_hash_table_unref(node->jobs);
    g_mutex_clear(&node->lock);
    g_free(node->watched);
    g_free(node->spool);
    g_free(node);
}

/* Only the job's files say whether its task 1 is that of an array. */
gboolean node_locate(Node *node, const Launcher *shepherd, JobPlace *place)
{
    g_auto(ActivePath) path = {0};
    if (!active_path_parse(shepherd->directory, &path))
        return FALSE;
    g_autofree char *key = gridengine_job_id(path.number, path.task);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
    g_free(node->spool);
    node->spool = g_strdup(path.spool);
    want(node, shepherd->directory, shepherd->pid);
    const Job *job = g_hash_table_lookup(node->jobs, key);
    const Directory *directory = g_hash_table_lookup(node->directories, shepherd->directory);
    place->job = gridengine_job_id(path.number, job ? job->task : path.task > 1 ? path.task : 0);
    place->provisional = !job && (directory->is_due || path.task == 1);
    place->uid = job ? job->uid : UNKNOWN;
    place->step = g_strdup(path.parallel_task ? path.parallel_task : GRIDENGINE_BATCH_STEP);
    place->has_one_task = TRUE;
    return TRUE;
}

gint64 node_find_gid(Node *node, const Launcher *shepherd)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->lock);
    const Directory *directory = g_hash_table_lookup(node->directories, shepherd->directory);
    return directory ? directory->gid : UNKNOWN;
}
