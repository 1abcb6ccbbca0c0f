/* inotify says when a job's directory appears. Scans find what it cannot: jobs from before the start, jobs
 * whose events overflowed, and jobs that another host wrote over NFS. */
#include "scheduler/slurm/spool.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "scheduler/slurm/archive.h"
#include "scheduler/worker.h"

#define HASH_COUNT 10
#define WATCHED_EVENTS (IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

/* The pause after an event. It lets Slurm finish the job, and a burst share one append. */
#define GATHER_US (25 * MILLISECOND_US)
#define BLIND_RESCAN_US SECOND_US /* while the spool cannot be read or watched */
#define STOP_US (10 * SECOND_US)

struct SlurmSpool {
    SpoolOptions options;
    const SchedulerSettings *settings;
    Worker *worker;
    SlurmArchive *archive;
    int directory;
    int events;
    int watches[HASH_COUNT];
    gint64 next_scan_us;
    gboolean doubt; /* events were missed, so an id may have been used again unseen */
    LogFault read_fault;
    LogFault watch_fault;
};

/* The id in "job.ID", if that belongs in the hash directory; or else 0. */
static guint32 job_named(const char *name, int hash)
{
    gint64 id;
    if (!g_str_has_prefix(name, "job.") || name[4] < '1' || name[4] > '9' || !text_to_integer(name + 4, &id))
        return 0;
    return id <= G_MAXUINT32 && id % HASH_COUNT == hash ? id : 0;
}

static void scan_within(SlurmSpool *spool, gint64 delay_us)
{
    spool->next_scan_us = MIN(spool->next_scan_us, g_get_monotonic_time() + delay_us);
}

static int watch(SlurmSpool *spool, const char *path)
{
    if (spool->options.no_events)
        return -1;
    if (spool->events < 0)
        spool->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int number = spool->events < 0 ? -1 : inotify_add_watch(spool->events, path, WATCHED_EVENTS);
    if (number < 0 && errno != ENOENT && errno != ENOTDIR) {
        log_fault(&spool->watch_fault, "cannot watch %s, so it is scanned each second: %s (see fs.inotify.*)",
                  path, g_strerror(errno));
        scan_within(spool, BLIND_RESCAN_US);
    }
    return number;
}

static gboolean fail_to_read(SlurmSpool *spool, const char *path)
{
    log_fault(&spool->read_fault, "cannot read %s: %s (trying again)", path, g_strerror(errno));
    scan_within(spool, BLIND_RESCAN_US);
    return FALSE;
}

/* The watch comes before the listing, so that no job falls between them. */
static gboolean scan_hash(SlurmSpool *spool, int hash)
{
    g_autofree char *path = g_strdup_printf("%s/hash.%d", spool->options.path, hash);
    spool->watches[hash] = watch(spool, path);
    DIR *listing = opendir(path);
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR || fail_to_read(spool, path);
    for (const struct dirent *entry; (errno = 0, entry = readdir(listing));) {
        guint32 job = job_named(entry->d_name, hash);
        if (job && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
            slurm_archive_notice(spool->archive, job, spool->doubt);
    }
    gboolean whole = errno == 0 || fail_to_read(spool, path);
    closedir(listing);
    return whole;
}

/* The spool is opened anew each time, since it may have been replaced or mounted over. */
static void scan(SlurmSpool *spool)
{
    spool->next_scan_us = g_get_monotonic_time() + spool->options.rescan_us;
    int directory = open(spool->options.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        fail_to_read(spool, spool->options.path);
        return;
    }
    descriptor_clear(&spool->directory);
    spool->directory = directory;
    watch(spool, spool->options.path);

    gboolean whole = TRUE;
    slurm_archive_begin_scan(spool->archive);
    for (int hash = 0; hash < HASH_COUNT; hash++)
        whole &= scan_hash(spool, hash);
    if (!whole)
        return;
    slurm_archive_end_scan(spool->archive);
    spool->doubt = FALSE;
    log_recovery(&spool->read_fault, "reading Slurm's spool again");
}

static void handle_event(SlurmSpool *spool, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW)
        log_line("jobs came faster than their events could be read; scanning Slurm's spool");
    if (event->mask & (IN_Q_OVERFLOW | IN_IGNORED | IN_MOVE_SELF)) {
        spool->doubt = TRUE;
        scan_within(spool, 0);
    }
    if (!(event->mask & IN_ISDIR) || event->len == 0)
        return;
    if (g_str_has_prefix(event->name, "hash."))
        scan_within(spool, 0);
    for (int hash = 0; hash < HASH_COUNT; hash++) {
        guint32 job = spool->watches[hash] == event->wd ? job_named(event->name, hash) : 0;
        if (job)
            slurm_archive_notice(spool->archive, job, TRUE);
    }
}

static void read_events(SlurmSpool *spool)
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
static gint64 take_turn(SlurmSpool *spool)
{
    read_events(spool);
    if (g_get_monotonic_time() >= spool->next_scan_us)
        scan(spool);
    gint64 idle_us = slurm_archive_work(spool->archive, spool->directory);
    return MIN(idle_us, MAX(spool->next_scan_us - g_get_monotonic_time(), 0));
}

static void finish(SlurmSpool *spool)
{
    gint64 deadline_us = g_get_monotonic_time() + STOP_US;
    scan_within(spool, 0);
    slurm_archive_hurry(spool->archive);
    while (take_turn(spool) == 0 && g_get_monotonic_time() < deadline_us)
        continue;
}

static void run(Worker *worker, void *data)
{
    SlurmSpool *spool = data;
    spool->archive = slurm_archive_new(spool->settings, spool->options.cluster, spool->options.rescan_us);
    for (gboolean going = TRUE; going;) {
        gint64 idle_us = take_turn(spool);
        going =
            worker_wait(worker, spool->events, idle_us) && worker_wait(worker, -1, idle_us ? GATHER_US : 0);
    }
    finish(spool);
    slurm_archive_free(spool->archive);
    descriptor_clear(&spool->directory);
    descriptor_clear(&spool->events);
}

/* Slurm often leaves the spool itself open to all, but never the directories in it. */
static gboolean check_access(const char *spool, GError **error)
{
    for (int hash = -1; hash < HASH_COUNT; hash++) {
        g_autofree char *path = hash < 0 ? g_strdup(spool) : g_strdup_printf("%s/hash.%d", spool, hash);
        auto_descriptor directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (directory < 0 && errno == EACCES) {
            fail_errno(error, "cannot watch %s", path);
            return error_advise(error, "run as root or as the slurm user");
        }
    }
    return TRUE;
}

SlurmSpool *slurm_spool_start(const SchedulerSettings *settings, SpoolOptions options, GError **error)
{
    if (!check_access(options.path, error))
        return NULL;
    g_autofree SlurmSpool *spool = g_new(SlurmSpool, 1);
    *spool = (SlurmSpool){options, settings, .directory = -1, .events = -1, .doubt = TRUE};
    spool->worker = worker_start("slurm-spool", run, spool, error);
    return spool->worker ? g_steal_pointer(&spool) : NULL;
}

void slurm_spool_stop(SlurmSpool *spool)
{
    worker_stop(spool->worker);
    g_free(spool);
}
