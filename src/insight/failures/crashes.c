/* crash, illegal-instruction, and killed for a single process. */
#include <signal.h>

#include "base/signals.h"
#include "insight/failures/families.h"

#define DEBUG_IT                                                                                             \
    "If it is your own code, build it with -g and run it under gdb or valgrind. If not, check its input "    \
    "and send this to its authors."

typedef struct {
    int signal;
    const char *reported; /* by shells and launchers */
    const char *words;
    const char *advice;
} Fault;

static const Fault faults[] = {
    {SIGSEGV, "Segmentation fault", "a segmentation fault: it used memory that is not its own",
     "Large arrays on the stack can cause this, which `ulimit -s unlimited` cures. " DEBUG_IT},
    {SIGBUS, "Bus error", "a bus error: memory that it had mapped was not there",
     "Check that the program and its files were not replaced while it ran, and that /dev/shm and the disk "
     "had room."},
    {SIGFPE, "Floating point exception", "an arithmetic error, such as a division by zero", DEBUG_IT},
    {SIGABRT, "Aborted", "an abort: it found something wrong and stopped itself",
     "Its last messages should say what it found. " DEBUG_IT},
    {SIGTRAP, "Trace/breakpoint trap", "a trap: a check that was built into it failed", DEBUG_IT},
    {SIGSYS, "Bad system call", "a system call that is not allowed here",
     "Ask support whether a container or a filter of system calls is in its way."},
    {SIGILL, "Illegal instruction"},
};

static const Fault *find_fault(gint64 signal)
{
    for (gsize i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (faults[i].signal == signal)
            return &faults[i];
    }
    return NULL;
}

static Finding *accuse_of_illegal(const Suspect *suspect, const char *who)
{
    const Scene *scene = suspect->scene;
    Finding *finding = suspect_accuse(suspect, CODE_ILLEGAL_INSTRUCTION, NULL);
    tell(&finding->summary,
         "%s ran an instruction that this processor does not have, so it or one of its libraries was "
         "probably built for another processor.",
         who);
    for (guint i = 0; i < scene->job->nodes->len; i++) {
        const NodeTotalsRecord *totals = scene->job->nodes->pdata[i];
        if (totals->processor && g_strcmp0(totals->head.node, finding->node) == 0) {
            tell(&finding->evidence, "The node's processor is %s.", totals->processor);
            break;
        }
    }
    tell(&finding->advice, "Build it on this kind of node, or without -march=native or -xHost, or run it on "
                           "the kind of node that it was built on.");
    return finding;
}

static Finding *accuse_of_fault(const Suspect *suspect, const Fault *fault, const char *who)
{
    if (fault->signal == SIGILL)
        return accuse_of_illegal(suspect, who);
    Finding *finding = suspect_accuse(suspect, CODE_CRASH, NULL);
    tell(&finding->summary, "%s crashed with %s.", who, fault->words);
    tell(&finding->advice, "%s", fault->advice);
    return finding;
}

/* Fortran and MPI runtimes catch a fault and exit, and a short process may not have been seen at all. */
static Finding *diagnose_reported_fault(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    const Fault *fault = find_fault(actor_status(actor) - STATUS_SIGNALLED);
    const char *line = NULL;
    if (scene_match(scene, "^forrtl: severe \\(174\\)", suspect->complaint)) {
        fault = find_fault(SIGSEGV);
        line = suspect->complaint;
    }
    for (guint i = 0; fault && (!scene->exact || actor->role != ROLE_SHELL) && i < scene->errors->len; i++)
        line = has_word(scene->errors->pdata[i], fault->reported) ? scene->errors->pdata[i] : line;
    if (!line)
        return NULL;
    const char *command =
        scene_match(scene, "line \\d+: +\\d+ [A-Z][a-z/ ]+?(?:\\(core dumped\\) |  +(?!\\(| ))(\\S+)", line);
    const char *unseen = command ? base_name(command) : "A program";
    Finding *finding =
        accuse_of_fault(suspect, fault, actor->role == ROLE_PROGRAM ? tell_subject(scene, actor) : unseen);
    suspect_quote(&(Suspect){scene, actor, line}, finding);
    return finding;
}

static const char *tell_sender(const Scene *scene, const ProcessRecord *record)
{
    if (record->killer == KILLER_SCHEDULER)
        return "the scheduler";
    if (record->killer == KILLER_KERNEL)
        return "the kernel";
    if (record->killer == KILLER_JOB && record->killer_executable)
        return scene_printf(scene, "%s (pid %" G_GINT64_FORMAT ") of the same job",
                            base_name(record->killer_executable), record->killer_pid);
    if (record->killer == KILLER_JOB)
        return "another process of the same job";
    if (record->killer != KILLER_OUTSIDE)
        return NULL;
    if (record->killer_uid == scene->state->uid && record->killer_uid != UNKNOWN)
        return "a process of the job's owner, outside the job";
    if (record->killer_uid > 0)
        return scene_printf(scene, "a process of uid %" G_GINT64_FORMAT ", outside the job",
                            record->killer_uid);
    return record->killer_uid == 0 ? "a process of root, outside the job" : "a process outside the job";
}

static const char *advise_on_kill(const Scene *scene, const ProcessRecord *record)
{
    if (record->signal == SIGXCPU)
        return "Raise the limit on CPU time (`ulimit -t`), or the job's own if the scheduler sets it.";
    if (record->signal == SIGXFSZ)
        return "Raise the limit on file size (`ulimit -f`), or write smaller files.";
    if (record->signal == SIGPIPE)
        return "The command that read its output ended first. If that is meant, as with `head`, leave out "
               "`set -o pipefail` for that line.";
    if (record->killer == KILLER_JOB && g_str_equal(base_name(record->killer_executable), "timeout"))
        return "It ran for longer than the `timeout` command allowed. Give that a longer time.";
    if (record->killer == KILLER_JOB || record->killer == KILLER_SELF)
        return "Look in the script for what sends that signal, such as `timeout` or `kill`.";
    if (record->killer == KILLER_SCHEDULER)
        return "Check for a limit on this step, and for a signal that you asked the scheduler to send.";
    if (record->killer == KILLER_OUTSIDE && record->killer_uid == scene->state->uid)
        return "Check your other jobs and sessions on that node for `kill`, `pkill` or `killall`.";
    return "If you did not send the signal, ask support, with the node and the time.";
}

static Finding *accuse_of_kill(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const ProcessRecord *record = suspect->actor->record;
    const char *who = tell_subject(scene, suspect->actor), *sender = tell_sender(scene, record);
    const char *signal = scene_keep(scene, signal_name(record->signal));
    Finding *finding = suspect_accuse(suspect, CODE_KILLED, NULL);
    if (record->signal == SIGXCPU || record->signal == SIGXFSZ)
        tell(&finding->summary, "%s was killed for passing its limit on %s.", who,
             record->signal == SIGXCPU ? "CPU time" : "file size");
    else if (record->signal == SIGPIPE)
        tell(&finding->summary, "%s was killed for writing to a pipe that nothing read any more.", who);
    else if (record->killer == KILLER_SELF)
        tell(&finding->summary, "%s killed itself with %s.", who, signal);
    else if (sender)
        tell(&finding->summary, "%s was killed with %s by %s.", who, signal, sender);
    else
        tell(&finding->summary, "%s was killed with %s, and the record does not say by whom.", who, signal);
    if (scene->state->reason && suspect->actor == scene->root)
        tell(&finding->evidence, "The scheduler's reason is \"%s\".",
             tell_briefly(scene, scene->state->reason));
    tell(&finding->advice, "%s", advise_on_kill(scene, record));
    return finding;
}

Finding *diagnose_signal(const Suspect *suspect)
{
    const ProcessRecord *record = suspect->actor->record;
    if (record->outcome != PROCESS_KILLED || record->signal <= 0)
        return diagnose_reported_fault(suspect);
    const Fault *fault = find_fault(record->signal);
    gboolean was_sent = record->killer == KILLER_JOB || record->killer == KILLER_SCHEDULER ||
                        record->killer == KILLER_OUTSIDE;
    if (!fault || was_sent)
        return accuse_of_kill(suspect);
    Finding *finding = accuse_of_fault(suspect, fault, tell_subject(suspect->scene, suspect->actor));
    if (record->signal == SIGABRT)
        suspect_quote(suspect, finding);
    tell_last_open(suspect, finding);
    return finding;
}
