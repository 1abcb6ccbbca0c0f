/* The preload library's start, and the functions of libc that it stands in for. Each does what the next
 * library's does, and writes a note. */
#include <alloca.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/preload/library/exec.h"
#include "capture/preload/library/notes.h"
#include "capture/preload/library/objects.h"
#include "capture/preload/library/system.h"
#include "capture/preload/note.h"

/* libc's headers name these functions' parameters in their own way. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

#define EXPORTED __attribute__((visibility("default")))

/* clang-format off */
#define HOOKS(X) \
    X(_exit) X(execve) X(execv) X(execvp) X(execvpe) X(wait) X(waitpid) X(wait3) X(wait4) \
    X(open) X(open64) X(fopen) X(fopen64) X(prctl)
/* clang-format on */
#define AS_INDEX(name) HOOK_##name,
#define AS_NAME(name) #name,

enum {
    HOOKS(AS_INDEX) HOOK_COUNT
};

static void *next_functions[HOOK_COUNT];
static const char *own_path;
static bool confined;

/* Another library's constructor may call a hook before this library's has run. */
static void **find_next(void)
{
    static const char *const names[] = {HOOKS(AS_NAME)};
    if (!__atomic_load_n(&own_path, __ATOMIC_ACQUIRE))
        __atomic_store_n(&own_path, objects_find_next(names, next_functions, HOOK_COUNT), __ATOMIC_RELEASE);
    return next_functions;
}

#define NEXT(name) ((__typeof__(&(name)))find_next()[HOOK_##name])

/* musl has neither. */
#pragma weak on_exit
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *object)
    __attribute__((weak));

static void end_on_exit(int status, __attribute__((unused)) void *unused)
{
    notes_end(W_EXITCODE(status & 0xff, 0), true);
}

__attribute__((destructor)) static void end_without_status(void)
{
    if (!on_exit)
        notes_end(NOTE_UNKNOWN, true);
}

/* What is registered before main's start runs last, after all destructors. */
__attribute__((constructor)) static void start(void)
{
    find_next();
    if (!notes_start(environ))
        return;
    if (on_exit)
        on_exit(end_on_exit, NULL);
    if (__register_atfork)
        __register_atfork(NULL, NULL, notes_forked, NULL);
}

/* AddressSanitizer's runtime would stop a program that has any other library preloaded. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

EXPORTED void _exit(int status)
{
    notes_end(W_EXITCODE(status & 0xff, 0), false);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

static int call_next_exec(const Exec *exec, bool takes_environment)
{
    if (takes_environment)
        return (exec->searches ? NEXT(execvpe) : NEXT(execve))(exec->file, exec->arguments,
                                                               exec->environment);
    return (exec->searches ? NEXT(execvp) : NEXT(execv))(exec->file, exec->arguments);
}

static int run_exec(Exec exec, bool takes_environment)
{
    find_next();
    size_t room = exec.file ? exec_room_to_leave_out(&exec, own_path, confined) : 0;
    if (room) {
        char **environment = alloca(room * sizeof *environment);
        exec_leave_out(&exec, own_path, environment);
        exec.environment = environment;
    }
    bool announced = exec.file && exec_announce(&exec, own_path);
    int result = call_next_exec(&exec, takes_environment || room);
    if (announced)
        notes_exec_failed();
    return result;
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return run_exec((Exec){path, false, arguments, environment}, true);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return run_exec((Exec){path, false, arguments, environ}, false);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return run_exec((Exec){file, true, arguments, environment}, true);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return run_exec((Exec){file, true, arguments, environ}, false);
}

static pid_t after_wait(pid_t pid, const int *status, int *callers_status)
{
    if (pid > 0 && callers_status)
        *callers_status = *status;
    if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        notes_waited(pid, *status);
    return pid;
}

EXPORTED pid_t wait(int *status)
{
    int own = 0;
    return after_wait(NEXT(wait)(&own), &own, status);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    int own = 0;
    return after_wait(NEXT(waitpid)(pid, &own, options), &own, status);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    int own = 0;
    return after_wait(NEXT(wait3)(&own, options, usage), &own, status);
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own = 0;
    return after_wait(NEXT(wait4)(pid, &own, options, usage), &own, status);
}

static int run_open(int (*next)(const char *, int, ...), const char *path, int flags, va_list rest)
{
    bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    int file = next(path, flags, has_mode ? va_arg(rest, mode_t) : 0);
    if (file >= 0 && (flags & (O_ACCMODE | O_PATH | O_DIRECTORY)) == O_RDONLY)
        notes_opened(file, path);
    return file;
}

EXPORTED int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int file = run_open(NEXT(open), path, flags, rest);
    va_end(rest);
    return file;
}

/* musl has the plain names alone. */
EXPORTED int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int file = run_open(NEXT(open64) ? NEXT(open64) : NEXT(open), path, flags, rest);
    va_end(rest);
    return file;
}

static FILE *after_fopen(FILE *stream, const char *path, const char *mode)
{
    if (stream && mode[0] == 'r' && notes_are_wanted())
        notes_opened(fileno(stream), path);
    return stream;
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    return after_fopen(NEXT(fopen)(path, mode), path, mode);
}

EXPORTED FILE *fopen64(const char *path, const char *mode)
{
    return after_fopen((NEXT(fopen64) ? NEXT(fopen64) : NEXT(fopen))(path, mode), path, mode);
}

/* A program that confines itself with seccomp begins here, and the library's calls could get it killed. */
EXPORTED int prctl(int option, ...)
{
    unsigned long values[4];
    va_list rest;
    va_start(rest, option);
    for (size_t i = 0; i < 4; i++)
        values[i] = va_arg(rest, unsigned long);
    va_end(rest);
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        notes_stop();
    int result = NEXT(prctl)(option, values[0], values[1], values[2], values[3]);
    /* After a vfork, the notes that are still wanted are the parent's, and so is this variable. */
    confined |= option == PR_SET_SECCOMP && result == 0 && !notes_are_wanted();
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
