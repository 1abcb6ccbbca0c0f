#include "software/inspector.h"

#include <errno.h>
#include <grp.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "record/wire.h"
#include "software/error_file.h"
#include "software/inspections.h"

enum {
    IDLE_SECONDS = 120,
    FIRST_FREE_DESCRIPTOR = 3
};

/* The descriptors that go with a request: the reader's socket, and perhaps a mount namespace. */
typedef union {
    char bytes[CMSG_SPACE(2 * sizeof(int))];
    struct cmsghdr header;
} Rights;

static gboolean become_user(const Identity *identity)
{
    if (geteuid() != 0)
        return identity->uid == geteuid();
    if (setgroups(MIN(identity->group_count, MOST_GROUPS), identity->groups) != 0 && errno != EPERM)
        return FALSE;
    return setresgid(identity->gid, identity->gid, identity->gid) == 0 &&
           setresuid(identity->uid, identity->uid, identity->uid) == 0;
}

static gboolean is_own_user_namespace(int namespace)
{
    struct stat theirs, ours;
    return fstat(namespace, &theirs) == 0 && stat("/proc/self/ns/user", &ours) == 0 &&
           theirs.st_ino == ours.st_ino;
}

/* A namespace that the user made is entered with the user's own rights, which its FUSE mounts demand. Its
 * programs may be the user's too, and must not get to run outside the job, so a reader there can start none.
 */
static gboolean enter(const Identity *identity, int mounts)
{
    if (mounts < 0)
        return become_user(identity);
    auto_descriptor owner = ioctl(mounts, NS_GET_USERNS);
    if (setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}) != 0)
        return FALSE;
    if (is_own_user_namespace(owner))
        return setns(mounts, CLONE_NEWNS) == 0 && become_user(identity);
    return become_user(identity) && setns(owner, CLONE_NEWUSER) == 0 && setns(mounts, CLONE_NEWNS) == 0;
}

static void set_deadline(timer_t timer, gint64 seconds)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

static gboolean reply(int socket, const QuestionHead *head, FILE *questions)
{
    char *data = g_malloc(head->size);
    g_autoptr(GBytes) rest = g_bytes_new_take(data, head->size);
    if (fread(data, head->size, 1, questions) != 1)
        return FALSE;
    g_autoptr(RecordBatch) answer = record_batch_new();
    g_autoptr(GString) text = g_string_new(inspections_answer(head, rest, answer) ? "1\n" : "0\n");
    for (guint i = 0; i < answer->len; i++)
        wire_encode(answer->pdata[i], text);
    g_string_append_c(text, '\n');
    return file_write_all(socket, text->str, text->len);
}

/* One that holds a job's error output waits for as long as the job runs. */
static void rest(timer_t timer, int socket)
{
    do
        set_deadline(timer, IDLE_SECONDS);
    while (error_file_wait(socket, IDLE_SECONDS * 1000 / 2));
}

/* The timer's SIGKILL also ends a reader that its user has stopped, or that waits for a hung file server. */
static void G_GNUC_NORETURN serve_questions(const Identity *identity, int socket, int mounts)
{
    timer_t timer;
    signal(SIGCHLD, SIG_DFL);
    if (timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer) != 0)
        _exit(1);
    set_deadline(timer, IDLE_SECONDS);
    if (!enter(identity, mounts) || prctl(PR_SET_DUMPABLE, 0) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        _exit(1);
    descriptor_clear(&mounts);
    FILE *questions = fdopen(socket, "r");
    for (QuestionHead head; questions && fread(&head, sizeof head, 1, questions) == 1;) {
        set_deadline(timer, INSPECTION_DEADLINE_US / G_USEC_PER_SEC);
        if (!reply(socket, &head, questions))
            break;
        rest(timer, socket);
    }
    _exit(0);
}

static void collect_readers(G_GNUC_UNUSED int number)
{
    int cause = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = cause;
}

/* It must hold no pipe open that someone waits on, and outlast the signals that stop the program. */
static void detach(int socket)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGCHLD);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = collect_readers, .sa_flags = SA_RESTART}, NULL);
    setsid();
    prctl(PR_SET_NAME, "jobtrail-reader");
    clearenv();
    if (chdir("/") != 0 || dup2(socket, FIRST_FREE_DESCRIPTOR) < 0)
        _exit(1);
    fcntl(FIRST_FREE_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    int null = open("/dev/null", O_RDWR);
    for (int standard = 0; standard < FIRST_FREE_DESCRIPTOR; standard++)
        dup2(null, standard);
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        int descriptor = (int)g_ascii_strtoll(name, NULL, 10);
        if (descriptor > FIRST_FREE_DESCRIPTOR)
            close(descriptor);
    }
}

static void G_GNUC_NORETURN serve_requests(int socket)
{
    for (;;) {
        Identity identity;
        Rights rights = {0};
        struct msghdr message = {.msg_iov = &(struct iovec){&identity, sizeof identity},
                                 .msg_iovlen = 1,
                                 .msg_control = &rights,
                                 .msg_controllen = sizeof rights};
        if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != sizeof identity)
            _exit(0);
        int files[2] = {-1, -1};
        if (message.msg_controllen)
            memcpy(files, CMSG_DATA(&rights.header), rights.header.cmsg_len - CMSG_LEN(0));
        if (files[0] >= 0 && !(message.msg_flags & MSG_CTRUNC) && fork() == 0) {
            close(socket);
            serve_questions(&identity, files[0], files[1]);
        }
        descriptor_clear(&files[0]);
        descriptor_clear(&files[1]);
    }
}

gboolean inspector_start(Inspector *inspector, GError **error)
{
    int ends[2];
    *inspector = (Inspector){0, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start the process that reads users' files");
    *inspector = (Inspector){fork(), ends[0]};
    if (inspector->pid == 0) {
        detach(ends[1]);
        serve_requests(FIRST_FREE_DESCRIPTOR);
    }
    descriptor_clear(&ends[1]);
    return inspector->pid > 0 || fail_errno(error, "cannot start the process that reads users' files");
}

void inspector_stop(Inspector *inspector)
{
    descriptor_clear(&inspector->socket);
    if (inspector->pid > 0)
        TEMP_FAILURE_RETRY(waitpid(inspector->pid, NULL, 0));
    inspector->pid = 0;
}

int inspector_open_reader(const Inspector *inspector, const Identity *identity, int mount_namespace)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    int files[] = {ends[1], mount_namespace};
    gsize size = mount_namespace < 0 ? sizeof *files : sizeof files;
    Rights rights = {
        .header = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), files, size);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)identity, sizeof *identity},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_SPACE(size)};
    if (sendmsg(inspector->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        descriptor_clear(&ends[0]);
    close(ends[1]);
    return ends[0];
}
