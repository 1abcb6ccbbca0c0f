#include "scheduler/slurm/submission.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

/* Slurm's own limit is 4 MiB unless the site raises max_script_size. */
#define MAX_FILE_BYTES (16 * MIB)

static int open_job(int spool, guint32 job)
{
    char path[32];
    g_snprintf(path, sizeof path, "hash.%u/job.%u", job % 10, job);
    return openat(spool, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* The environment's, because Slurm has closed it by the time that the script is whole. On NFS, closing a
 * file can change its time. */
static gint64 time_of(int directory)
{
    struct stat status;
    if (fstatat(directory, "environment", &status, 0) < 0 && fstatat(directory, "script", &status, 0) < 0)
        return UNKNOWN;
    return status.st_mtim.tv_sec * SECOND_US + status.st_mtim.tv_nsec / 1000;
}

gint64 slurm_submission_time(int spool, guint32 job)
{
    auto_descriptor directory = open_job(spool, job);
    return directory < 0 ? UNKNOWN : time_of(directory);
}

/* The file is the script and one NUL. */
static GBytes *whole_script(GBytes *file)
{
    gsize size;
    const char *data = g_bytes_get_data(file, &size);
    return size > 0 && data[size - 1] == '\0' ? g_bytes_new_from_bytes(file, 0, size - 1) : NULL;
}

/* The file is a count in the host's byte order, and that many strings. */
GBytes *slurm_submission_environment(GBytes *file)
{
    gsize size = 0;
    const char *data = file ? g_bytes_get_data(file, &size) : NULL;
    guint32 promised, found = 0;
    if (size < sizeof promised || size > MAX_FILE_BYTES)
        return NULL;
    memcpy(&promised, data, sizeof promised);
    const char *at = data + sizeof promised, *end = data + size;
    for (const char *nul; (nul = memchr(at, '\0', end - at)); at = nul + 1)
        found++;
    if (found != promised || at != end)
        return NULL;
    return g_bytes_new_from_bytes(file, sizeof promised, size - sizeof promised);
}

SpoolStatus slurm_submission_read(int spool, guint32 job, SubmissionRecord **record)
{
    auto_descriptor directory = open_job(spool, job);
    if (directory < 0)
        return errno == ENOENT || errno == ENOTDIR ? SPOOL_GONE : SPOOL_UNREADABLE;
    g_autoptr(GBytes) script_file = file_read(directory, "script", MAX_FILE_BYTES + 1);
    if (!script_file)
        return errno == ENOENT ? SPOOL_PARTIAL : SPOOL_UNREADABLE;
    if (g_bytes_get_size(script_file) > MAX_FILE_BYTES)
        return SPOOL_TOO_LARGE;
    g_autoptr(GBytes) script = whole_script(script_file);
    if (!script)
        return SPOOL_PARTIAL;
    g_autoptr(GBytes) environment_file = file_read(directory, "environment", MAX_FILE_BYTES + 1);
    if (!environment_file && errno != ENOENT)
        return SPOOL_UNREADABLE;
    gint64 time_us = time_of(directory);
    if (time_us == UNKNOWN)
        return SPOOL_PARTIAL;

    *record = record_new(RECORD_SUBMISSION);
    (*record)->head.job = g_strdup_printf("%u", job);
    (*record)->head.time_us = time_us;
    (*record)->script = g_steal_pointer(&script);
    (*record)->environment = slurm_submission_environment(environment_file);
    return (*record)->environment ? SPOOL_WHOLE : SPOOL_SCRIPT_ONLY;
}
