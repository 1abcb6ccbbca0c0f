#include "sample/mount_probe.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

const ConfigKey probe_keys[] = {
    {"health", "enabled", CONFIG_BOOLEAN, "yes"},
    {"health", "interval", CONFIG_DURATION, "10s", "100ms"},
    {"health", "slow", CONFIG_DURATION, "200ms", "1ms"},
    {"health", "timeout", CONFIG_DURATION, "8s", "100ms"},
    {0},
};

typedef struct {
    gint64 latency_us;
    int error;
} Answer;

typedef struct {
    const char *mount;
    const char *absent; /* a name in it that nothing has cached; may be NULL */
    const char *lock;   /* may be NULL */
} Paths;

GPtrArray *probe_choose_mounts(MountTable *table)
{
    const GPtrArray *mounts = mount_table_list(table);
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        if (mount->shared && mount->is_main)
            g_ptr_array_add(chosen, (void *)mount);
    }
    return chosen;
}

/* A refusal is an answer too, and root gets one wherever it is squashed. */
static int ask_about(const char *path)
{
    struct statx status;
    int flags = AT_STATX_FORCE_SYNC | AT_NO_AUTOMOUNT | AT_SYMLINK_NOFOLLOW;
    if (statx(AT_FDCWD, path, flags, STATX_BASIC_STATS, &status) == 0)
        return 0;
    return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == EPERM ? 0 : errno;
}

/* A stuck child must not keep the parent's locks, hooks or standard error open. */
static void keep_only(int descriptor)
{
    dup2(descriptor, 0);
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 1, ~0U, 0) == 0)
        return;
#endif
    for (long other = MIN(sysconf(_SC_OPEN_MAX), 1 << 16); --other > 0;)
        close((int)other);
}

/* Other threads may have held locks at the fork, so this makes system calls alone. */
static G_GNUC_NORETURN void run_child(const Paths *paths, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "jobtrail-probe");
    keep_only(output);
    int lock = paths->lock ? open(paths->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;
    if (lock >= 0)
        TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
    gint64 began_us = clock_boot_us();
    Answer answer = {.error = ask_about(paths->mount)};
    if (!answer.error && paths->absent)
        answer.error = ask_about(paths->absent);
    answer.latency_us = clock_boot_us() - began_us;
    _exit(write(0, &answer, sizeof answer) != sizeof answer);
}

/* Some clients answer for the top directory from their cache. Under /afs, a new name is looked up in DNS. */
static char *make_absent_name(const Mount *mount)
{
    if (g_str_equal(mount_describe(mount->file_system).storage, "afs"))
        return NULL;
    return g_strdup_printf("%s/.jobtrail-probe-%08x", mount->path, g_random_int());
}

static char *make_lock_name(const Mount *mount, const char *directory)
{
    if (!directory || !directory_make_private(directory, NULL))
        return NULL;
    return g_strdup_printf("%s/%u-%u", directory, major(mount->number), minor(mount->number));
}

gboolean probe_start(Probe *probe, const Config *config, const Mount *mount, const char *lock_directory,
                     GError **error)
{
    g_autofree char *absent = make_absent_name(mount), *lock = make_lock_name(mount, lock_directory);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return fail_errno(error, "cannot probe %s", mount->path);
    auto_descriptor input = ends[0];
    auto_descriptor output = ends[1];
    int pid = fork();
    if (pid == 0)
        run_child(&(Paths){mount->path, absent, lock}, output);
    if (pid < 0)
        return fail_errno(error, "cannot start a process to probe %s", mount->path);
    *probe = (Probe){config, pid, input, clock_boot_us()};
    input = -1;
    return TRUE;
}

static void end(Probe *probe)
{
    descriptor_clear(&probe->answer);
    probe->pid = 0;
}

gboolean probe_check(Probe *probe, ProbeResult *result)
{
    Answer answer = {UNKNOWN};
    if (read(probe->answer, &answer, sizeof answer) < 0) {
        *result = (ProbeResult){HEALTH_HUNG, clock_boot_us() - probe->started_us};
        return result->latency_us >= config_number(probe->config, "health", "timeout");
    }
    /* It has nothing left to do but exit. */
    TEMP_FAILURE_RETRY(waitpid(probe->pid, NULL, 0));
    end(probe);
    gboolean slow = answer.latency_us >= config_number(probe->config, "health", "slow");
    *result = answer.error ? (ProbeResult){HEALTH_FAILING, answer.latency_us, g_strerror(answer.error)}
                           : (ProbeResult){slow ? HEALTH_SLOW : HEALTH_OK, answer.latency_us};
    return answer.latency_us != UNKNOWN;
}

static void reap(G_GNUC_UNUSED GPid pid, G_GNUC_UNUSED int status, G_GNUC_UNUSED void *data)
{
}

void probe_abandon(Probe *probe)
{
    if (!probe->pid)
        return;
    kill(probe->pid, SIGKILL);
    g_child_watch_add(probe->pid, reap, NULL);
    end(probe);
}
