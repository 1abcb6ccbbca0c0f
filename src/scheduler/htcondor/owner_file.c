#include "scheduler/htcondor/owner_file.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

#define DEADLINE_US (10 * SECOND_US)

/* What the reader prints before the file's bytes. */
typedef struct {
    gint64 cause; /* an errno */
    struct stat status;
} Preamble;

static gboolean become(const Identity *identity)
{
    errno = EPERM;
    if (geteuid() != 0)
        return identity->uid == geteuid();
    return (setgroups(identity->group_count, identity->groups) == 0 || errno == EPERM) &&
           setresgid(identity->gid, identity->gid, identity->gid) == 0 &&
           setresuid(identity->uid, identity->uid, identity->uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

/* A FIFO or a device is never opened. The second look is for a file that was replaced after the first. */
static int open_regular(const OwnerFile *wanted, struct stat *status)
{
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | (wanted->refuses_link ? O_NOFOLLOW : 0);
    if (stat(wanted->path, status) != 0)
        return -1;
    errno = EINVAL;
    int file = S_ISREG(status->st_mode) ? open(wanted->path, flags) : -1;
    return file >= 0 && fstat(file, status) == 0 && S_ISREG(status->st_mode) ? file : -1;
}

/* It reads no more than the file's size, which in /proc is 0: this process holds the agent's memory. */
static int print_file(const void *input)
{
    const OwnerFile *wanted = input;
    char buffer[16384];
    struct stat status = {0};
    int file = become(wanted->identity) ? open_regular(wanted, &status) : -1;
    gssize length = file < 0 ? -1 : read(file, buffer, MIN((gsize)status.st_size, sizeof buffer));
    Preamble preamble = {length < 0 ? errno : 0, status};
    gsize prefix = strlen(wanted->prefix);
    if (length < (gssize)prefix || memcmp(buffer, wanted->prefix, prefix) != 0)
        length = 0;
    else if ((gsize)status.st_size > wanted->limit_bytes)
        preamble.cause = EFBIG;
    if (!file_write_all(STDOUT_FILENO, &preamble, sizeof preamble))
        return 1;
    for (gsize left = status.st_size; length > 0 && !preamble.cause;) {
        left -= length;
        if (!file_write_all(STDOUT_FILENO, buffer, length) ||
            (length = read(file, buffer, MIN(left, sizeof buffer))) < 0)
            return 1;
    }
    return 0;
}

GBytes *owner_file_read(const OwnerFile *file, struct stat *status, GError **error)
{
    if (file->identity->uid == 0) {
        fail(error, ERROR_FAILED, "%s is not read, since its job is root's", file->path);
        return NULL;
    }
    Preamble preamble;
    g_autofree char *name = g_strconcat("the reader of ", file->path, NULL);
    ChildCommand command = {(const char *const[]){name, NULL},
                            .timeout_us = DEADLINE_US,
                            .max_output_bytes = (gint64)(file->limit_bytes + sizeof preamble),
                            .cancel = file->cancel,
                            .function = print_file,
                            .input = file};
    g_autoptr(GString) output = g_string_new(NULL);
    if (!child_run(&command, child_gather, output, error))
        return NULL;
    memcpy(&preamble, output->str, sizeof preamble);
    if (preamble.cause) {
        errno = (int)preamble.cause;
        fail_errno(error, "its owner cannot read %s", file->path);
        return NULL;
    }
    if (status)
        *status = preamble.status;
    return g_string_free_to_bytes(g_string_erase(g_steal_pointer(&output), 0, sizeof preamble));
}

gboolean owner_identity(const char *user, Identity *identity)
{
    struct passwd entry, *found;
    char buffer[16384];
    if (getpwnam_r(user, &entry, buffer, sizeof buffer, &found) != 0 || !found)
        return FALSE;
    int count = MOST_GROUPS;
    *identity = (Identity){entry.pw_uid, entry.pw_gid};
    getgrouplist(user, entry.pw_gid, identity->groups, &count);
    identity->group_count = CLAMP(count, 0, MOST_GROUPS);
    return TRUE;
}
