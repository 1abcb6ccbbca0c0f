#include "scheduler/htcondor/bulletin.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "scheduler/worker.h"

#define DRAFT_NAME BULLETIN_NAME ".new"
#define OVERDUE_US (4 * SUMMARY_REFRESH_US)

struct Bulletin {
    char *directory;
    Worker *worker;
    int wake;
    GAsyncQueue *posted; /* NodeSummary; one at most */
    int file;            /* this and the next are the thread's */
    LogFault fault;
};

static void free_summary(void *summary)
{
    node_summary_free(summary);
}

/* The directory is not root's, so no name in it is followed. A record lock, unlike flock's, does not live on
 * in a probe that is stuck. */
static gboolean replace_file(Bulletin *bulletin, const char *text)
{
    struct stat status;
    auto_descriptor directory = open(bulletin->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || fstat(directory, &status) != 0)
        return FALSE;
    unlinkat(directory, DRAFT_NAME, 0);
    auto_descriptor file = openat(directory, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (file < 0 || !file_write_all(file, text, strlen(text)) || fchown(file, status.st_uid, -1) != 0 ||
        fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 ||
        renameat(directory, DRAFT_NAME, directory, BULLETIN_NAME) != 0)
        return FALSE;
    descriptor_clear(&bulletin->file);
    bulletin->file = file;
    file = -1;
    return TRUE;
}

static void write_posted(Bulletin *bulletin)
{
    g_autoptr(NodeSummary) summary = g_async_queue_try_pop(bulletin->posted);
    if (!summary)
        return;
    g_autoptr(json_t) document = node_summary_to_json(summary);
    json_put_number(document, "written_boot_us", clock_boot_us());
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    if (replace_file(bulletin, text))
        log_recovery(&bulletin->fault, "the summary for jobtrail condor-cron is written again");
    else
        log_fault(&bulletin->fault, "cannot write the summary for jobtrail condor-cron in %s: %s",
                  bulletin->directory, g_strerror(errno));
}

static void run(Worker *worker, void *data)
{
    Bulletin *bulletin = data;
    for (eventfd_t count; worker_wait(worker, bulletin->wake, DAY_US);) {
        eventfd_read(bulletin->wake, &count);
        write_posted(bulletin);
    }
    write_posted(bulletin);
}

Bulletin *bulletin_start(const char *directory, GError **error)
{
    Bulletin *bulletin = g_new(Bulletin, 1);
    *bulletin = (Bulletin){g_strdup(directory), .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           .posted = g_async_queue_new_full(free_summary), .file = -1};
    if (bulletin->wake < 0)
        fail_errno(error, "cannot start the thread bulletin");
    else if ((bulletin->worker = worker_start("bulletin", run, bulletin, error)))
        return bulletin;
    bulletin_stop(bulletin);
    return NULL;
}

void bulletin_post(Bulletin *bulletin, NodeSummary *summary)
{
    NodeSummary *overtaken = g_async_queue_try_pop(bulletin->posted);
    g_clear_pointer(&overtaken, node_summary_free);
    g_async_queue_push(bulletin->posted, summary);
    eventfd_write(bulletin->wake, 1);
}

void bulletin_stop(Bulletin *bulletin)
{
    g_clear_pointer(&bulletin->worker, worker_stop);
    descriptor_clear(&bulletin->wake);
    descriptor_clear(&bulletin->file);
    g_async_queue_unref(bulletin->posted);
    g_free(bulletin->directory);
    g_free(bulletin);
}

/* The agent lets go of a file once it has replaced it. */
static gboolean has_writer(int file)
{
    struct flock lock = {.l_type = F_RDLCK};
    struct stat status;
    return (fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) ||
           (fstat(file, &status) == 0 && status.st_nlink == 0);
}

NodeSummary *bulletin_read(const char *directory, gboolean *is_current, GError **error)
{
    g_autofree char *path = g_build_filename(directory, BULLETIN_NAME, NULL);
    auto_descriptor file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) text = file < 0 ? NULL : file_read_from(file, 16 * MIB);
    if (!text) {
        const char *advice = errno == ENOENT ? "start jobtrail-agent, and name HTCondor's LOG directory"
                                             : "run this as the owner of that directory";
        fail_errno(error, "cannot read %s", path);
        error_advise(error, "%s", advice);
        return NULL;
    }
    g_autoptr(json_t) document = json_loads(g_bytes_get_data(text, NULL), 0, NULL);
    gint64 written_us = json_get_number(document, "written_boot_us");
    if (written_us < 0) {
        fail(error, ERROR_INVALID, "%s is damaged (start jobtrail-agent, which replaces it)", path);
        return NULL;
    }
    *is_current = has_writer(file) && clock_boot_us() - written_us < OVERDUE_US;
    return node_summary_from_json(document);
}
