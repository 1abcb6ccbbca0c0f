/* inotify says when an entry appears. Scans find what it cannot: jobs from before the start, jobs
 * whose events overflowed, and jobs that another host wrote over NFS. */
#include "scheduler/spool.h"

#include <dirent.h>
#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "scheduler/spool_archive.h"
#include "scheduler/worker.h"

#define WATCHED_EVENTS (IN_CREATE | IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

/* The pause after an event. It lets the scheduler finish the job, and a burst share one append. */
#define GATHER_US (25 * MILLISECOND_US)
#define BLIND_RESCAN_US SECOND_US /* while the spool cannot be read or watched */
#define STOP_US (10 * SECOND_US)

struct Spool {
    SpoolOptions options;
    const SchedulerSettings *settings;
    const SpoolLayout *layout;
    Worker *worker;
    SpoolArchive *archive;
    int directory;
    int events;
    GHashTable *folders; /* their names by watch; "" for the spool itself */
    gint64 next_scan_us;
    gboolean doubt; /* events were missed, so an id may have been used again unseen */
    LogFault read_fault;
    LogFault watch_fault;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static void scan_within(Spool *spool, gint64 delay_us)
{
    spool->next_scan_us = MIN(spool->next_scan_us, g_get_monotonic_time() + delay_us);
}

static void watch(Spool *spool, const char *path, const char *folder)
{
    if (spool->options.no_events)
        return;
    if (spool->events < 0)
        spool->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int number = spool->events < 0 ? -1 : inotify_add_watch(spool->events, path, WATCHED_EVENTS);
    if (number >= 0) {
        g_hash_table_insert(spool->folders, GINT_TO_POINTER(number), g_strdup(folder));
    } else if (errno != ENOENT && errno != ENOTDIR) {
        log_fault(&spool->watch_fault, "cannot watch %s, so it is scanned each second: %s (see fs.inotify.*)",
                  path, g_strerror(errno));
        scan_within(spool, BLIND_RESCAN_US);
    }
}

static gboolean fail_to_read(Spool *spool, const char *path)
{
    log_fault(&spool->read_fault, "cannot read %s: %s (trying again)", path, g_strerror(errno));
    scan_within(spool, BLIND_RESCAN_US);
    return FALSE;
}

static gboolean is_folder(const SpoolLayout *layout, const char *parent, const char *name)
{
    return !*parent && *name != '.' && layout->is_folder && layout->is_folder(name);
}

static void notice(Spool *spool, const char *folder, const char *name, gboolean doubt)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    spool_archive_notice(spool->archive, path, doubt);
}

/* The watch comes before the listing, so that no job falls between them. */
static gboolean scan_folder(Spool *spool, const char *folder, GSList **folders)
{
    g_autofree char *path = g_build_filename(spool->options.path, folder, NULL);
    watch(spool, path, folder);
    g_autoptr(DIR) listing = opendir(path);
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR || fail_to_read(spool, path);
    int wanted = spool->layout->has_directories ? DT_DIR : DT_REG;
    for (const struct dirent *entry; (errno = 0, entry = readdir(listing));) {
        if (entry->d_type != DT_REG && is_folder(spool->layout, folder, entry->d_name))
            *folders = g_slist_prepend(*folders, g_strdup(entry->d_name));
        else if (entry->d_type == wanted || entry->d_type == DT_UNKNOWN)
            notice(spool, folder, entry->d_name, spool->doubt);
    }
    return errno == 0 || fail_to_read(spool, path);
}

static gboolean scan_all(Spool *spool)
{
    GSList *folders = NULL;
    gboolean whole = scan_folder(spool, "", &folders);
    folders = g_slist_sort(folders, (GCompareFunc)g_strcmp0);
    for (const GSList *folder = folders; folder; folder = folder->next)
        whole &= scan_folder(spool, folder->data, &(GSList *){NULL});
    g_slist_free_full(folders, g_free);
    return whole;
}

/* The spool is opened anew each time, since it may have been replaced or mounted over. */
static void scan(Spool *spool)
{
    spool->next_scan_us = g_get_monotonic_time() + spool->options.rescan_us;
    int directory = open(spool->options.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        fail_to_read(spool, spool->options.path);
        return;
    }
    descriptor_clear(&spool->directory);
    spool->directory = directory;

    spool_archive_begin_scan(spool->archive);
    if (!scan_all(spool))
        return;
    spool_archive_end_scan(spool->archive);
    spool->doubt = FALSE;
    g_autofree char *message = g_strdup_printf("reading %s's spool again", spool->layout->scheduler);
    log_recovery(&spool->read_fault, message);
}

static void handle_event(Spool *spool, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW)
        log_line("jobs came faster than their events could be read; scanning %s's spool",
                 spool->layout->scheduler);
    if (event->mask & (IN_Q_OVERFLOW | IN_IGNORED | IN_MOVE_SELF)) {
        spool->doubt = TRUE;
        scan_within(spool, 0);
    }
    if (event->mask & IN_IGNORED)
        g_hash_table_remove(spool->folders, GINT_TO_POINTER(event->wd));
    const char *folder = g_hash_table_lookup(spool->folders, GINT_TO_POINTER(event->wd));
    if (!folder || event->len == 0)
        return;
    gboolean is_directory = (event->mask & IN_ISDIR) != 0;
    if (is_directory && is_folder(spool->layout, folder, event->name))
        scan_within(spool, 0);
    else if (is_directory == spool->layout->has_directories)
        notice(spool, folder, event->name, TRUE);
}

static void read_events(Spool *spool)
{
    _Alignas(struct inotify_event) char buffer[16384];
    for (gssize size; spool->events >= 0 && (size = read(spool->events, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            handle_event(spool, event);
            at += sizeof *event + event->len;
        }
    }
}

/* Returns how long there is nothing to do. */
static gint64 take_turn(Spool *spool)
{
    read_events(spool);
    if (g_get_monotonic_time() >= spool->next_scan_us)
        scan(spool);
    gint64 idle_us = spool_archive_work(spool->archive, spool->directory);
    return MIN(idle_us, MAX(spool->next_scan_us - g_get_monotonic_time(), 0));
}

static void finish(Spool *spool)
{
    gint64 deadline_us = g_get_monotonic_time() + STOP_US;
    scan_within(spool, 0);
    spool_archive_hurry(spool->archive);
    while (take_turn(spool) == 0 && g_get_monotonic_time() < deadline_us)
        continue;
}

static void run(Worker *worker, void *data)
{
    Spool *spool = data;
    spool->archive = spool_archive_new(spool->settings, spool->layout, &spool->options);
    spool->folders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (gboolean going = TRUE; going;) {
        gint64 idle_us = take_turn(spool);
        going =
            worker_wait(worker, spool->events, idle_us) && worker_wait(worker, -1, idle_us ? GATHER_US : 0);
    }
    finish(spool);
    spool_archive_free(spool->archive);
    g_hash_table_unref(spool->folders);
    descriptor_clear(&spool->directory);
    descriptor_clear(&spool->events);
}

static gboolean may_read(const SpoolLayout *layout, const char *path, GError **error)
{
    auto_descriptor directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0 || errno != EACCES)
        return TRUE;
    fail_errno(error, "cannot watch %s", path);
    return error_advise(error, "%s", layout->advice);
}

/* A spool itself is often open to all, when the folders in it are not. */
static gboolean check_access(const SpoolLayout *layout, const char *spool, GError **error)
{
    gboolean allowed = may_read(layout, spool, error);
    g_autoptr(GDir) listing = layout->is_folder ? g_dir_open(spool, 0, NULL) : NULL;
    for (const char *name; allowed && listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = is_folder(layout, "", name) ? g_build_filename(spool, name, NULL) : NULL;
        allowed = !path || may_read(layout, path, error);
    }
    return allowed;
}

Spool *spool_start(const SchedulerSettings *settings, const SpoolLayout *layout, SpoolOptions options,
                   GError **error)
{
    if (!check_access(layout, options.path, error))
        return NULL;
    g_autofree Spool *spool = g_new(Spool, 1);
    *spool = (Spool){options, settings, layout, .directory = -1, .events = -1, .doubt = TRUE};
    spool->worker = worker_start("spool", run, spool, error);
    return spool->worker ? g_steal_pointer(&spool) : NULL;
}

void spool_stop(Spool *spool)
{
    worker_stop(spool->worker);
    g_free(spool);
}
