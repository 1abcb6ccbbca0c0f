/* Failures that matter though they did not end the job. */
#include <signal.h>

#include "base/clock.h"
#include "insight/failures/blame.h"
#include "insight/failures/errors.h"
#include "insight/failures/script.h"

/* Less CPU time is what starting a program takes. */
#define LEAST_WORK_US (100 * MILLISECOND_US)

enum {
    MAIN_SHARE = 3, /* a third of the job */
    MOST_SUSPECTS = 8,
};

/* It wrote to a reader that had had enough. */
static gboolean lost_its_reader(const Scene *scene, const Actor *actor)
{
    if (actor_status(actor) == STATUS_SIGNALLED + SIGPIPE ||
        scene_match(scene, "(?i)broken ?pipe|SIGPIPE", errors_complaint(scene, actor)))
        return TRUE;
    for (guint i = 0; scene->errors->len == 0 && actor->parent && i < actor->parent->children->len; i++) {
        const Actor *sibling = actor->parent->children->pdata[i];
        if (g_str_equal(sibling->name, "head") && actors_overlap(actor, sibling))
            return actor->record->outcome == PROCESS_EXITED;
    }
    return FALSE;
}

/* Scripts kill their own helpers, and the scheduler what they leave running. */
static gboolean has_failed_by_itself(const Actor *actor)
{
    return actor->record->outcome == PROCESS_KILLED ? actor_was_struck(actor) : actor_status(actor) != 0;
}

/* One that catches the signal exits by itself. */
static gboolean was_stopped(const Scene *scene, const Actor *actor)
{
    enum {
        STATUS_TIMED_OUT = 124
    };
    for (const Actor *above = actor->parent; above; above = above->parent) {
        if (g_str_equal(above->name, "timeout") && actor_status(above) == STATUS_TIMED_OUT)
            return TRUE;
    }
    gint64 signal = actor_status(actor) - STATUS_SIGNALLED;
    return !actor_was_struck(actor) && (signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
                                        (scene->root->record->outcome == PROCESS_EXITED && actor->parent &&
                                         actor->ended_us > scene->root->ended_us + SECOND_US));
}

static gboolean asks_a_question(const Scene *scene, const Actor *actor)
{
    for (guint i = 1; i <= 3; i++) {
        if (scene_match(scene, "^(?:--?version|--help|-V|import [\\w., ]+|from [\\w.]+ import [\\w, ]+)$",
                        actor_argument(actor, i)))
            return TRUE;
    }
    return FALSE;
}

/* With the other ranks or workers of its program. */
static double lost_work_us(const Scene *scene, const Actor *actor)
{
    double work_us = (double)actor->family_cpu_us, total_us = 0;
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *other = scene->actors->pdata[i];
        if (other != actor && other != actor->parent && other->parent != actor &&
            actors_overlap(actor, other) &&
            g_strcmp0(other->record->executable, actor->record->executable) == 0)
            work_us += (double)other->cpu_us;
    }
    gboolean is_task = !actor->parent || actor->parent->role == ROLE_LAUNCHER;
    for (guint i = 0; is_task && !scene->whole && i < scene->job->executables->len; i++) {
        const ExecutableRecord *totals = scene->job->executables->pdata[i];
        if (g_strcmp0(totals->path, actor->record->executable) == 0)
            total_us += (double)MAX(totals->usage.cpu_us, 0);
    }
    return MAX(work_us, total_us);
}

static gboolean is_same_command(const Actor *a, const Actor *b)
{
    return !a->record->forked && a->record->arguments && b->record->arguments &&
           g_bytes_equal(a->record->arguments, b->record->arguments);
}

/* Infinite if the same command succeeded later. */
static double work_after_us(const Scene *scene, const Actor *actor)
{
    double work_us = 0;
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *later = scene->actors->pdata[i];
        if (later->started_us < actor->ended_us || later->role != ROLE_PROGRAM || actor_status(later))
            continue;
        if (is_same_command(actor, later))
            return G_MAXDOUBLE;
        work_us += (double)later->cpu_us;
    }
    return work_us;
}

gboolean blame_was_made_good(const Scene *scene, const Actor *actor)
{
    return work_after_us(scene, actor) >= MAX(lost_work_us(scene, actor) / 2, LEAST_WORK_US / 2.0);
}

/* A program that waits for a GPU or for files shows by how long it ran. */
static gboolean is_main(const Scene *scene, const Actor *actor)
{
    double job_us = (double)MAX(scene->job->usage.cpu_us, 0), work_us = lost_work_us(scene, actor);
    gint64 lasted_us = actor->ended_us - actor->started_us;
    gboolean is_heavy = work_us >= LEAST_WORK_US && work_us >= job_us / MAIN_SHARE;
    gboolean is_long = lasted_us >= SECOND_US &&
                       lasted_us >= (scene->root->ended_us - scene->root->started_us) / 2 &&
                       job_us - work_us < MAX(work_us, LEAST_WORK_US) &&
                       (!actor->parent || actor->parent->role != ROLE_PROGRAM);
    return (is_heavy || is_long) && !asks_a_question(scene, actor) && !was_stopped(scene, actor) &&
           !blame_was_made_good(scene, actor) && !lost_its_reader(scene, actor);
}

/* `make` exits with 0 after a failure only where its rules allow that. */
static gboolean was_a_trial(const Scene *scene, const Actor *actor)
{
    for (const Actor *above = actor->parent; above && actor->record->killer != KILLER_OUT_OF_MEMORY;
         above = above->parent) {
        gboolean tolerates = actor_runs_tests(scene, above) ||
                             (!actor_was_struck(actor) && scene_match(scene, "^g?make$", above->name));
        if (actor_configures(scene, above) || (tolerates && !actor_status(above)))
            return TRUE;
    }
    return FALSE;
}

/* A program that exits with 0 has dealt with the exit codes of its children. */
static gboolean was_dealt_with(const Actor *actor)
{
    for (const Actor *above = actor->parent; above && !actor_was_struck(actor); above = above->parent) {
        if (above->role == ROLE_PROGRAM && !actor_status(above))
            return actor->family_cpu_us < above->family_cpu_us / 2;
    }
    return FALSE;
}

/* The launcher knows which of its tasks failed first. */
static const Actor *blame_with_launcher(const Scene *scene, const Actor *actor)
{
    const Actor *launcher = NULL;
    gboolean is_task = !actor->parent || actor->parent->role == ROLE_LAUNCHER;
    for (guint i = 0; is_task && !launcher && i < scene->actors->len; i++) {
        const Actor *other = scene->actors->pdata[i];
        if (other->role == ROLE_LAUNCHER && other->record->exit_code > 0 && actors_overlap(actor, other) &&
            actor_was_given(other, actor->name))
            launcher = other;
    }
    const Actor *first = launcher ? blame(scene, launcher) : NULL;
    return first && first->role != ROLE_LAUNCHER ? first : blame(scene, actor);
}

const Actor *blame_main_program(const Scene *scene)
{
    const Actor *heaviest = NULL;
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *actor = scene->actors->pdata[i];
        if (actor->role == ROLE_PROGRAM && has_failed_by_itself(actor) && !was_dealt_with(actor) &&
            (!heaviest || actor->family_cpu_us > heaviest->family_cpu_us) && !was_a_trial(scene, actor))
            heaviest = actor;
    }
    return heaviest && is_main(scene, heaviest) ? blame_with_launcher(scene, heaviest) : NULL;
}

static gboolean is_run_by_script(const Actor *actor)
{
    for (const Actor *above = actor->parent; above; above = above->parent) {
        if (above->role != ROLE_SHELL || actor_status(above))
            return FALSE;
    }
    return actor->parent != NULL;
}

static gboolean has_any_success(const Scene *scene)
{
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *actor = scene->actors->pdata[i];
        if (actor->role == ROLE_PROGRAM && !actor_status(actor))
            return TRUE;
    }
    return FALSE;
}

/* A shell's fork that never became a program stands for the command that it was to run. */
static const char *name_command(const Scene *scene, const Actor *actor)
{
    if (actor->role != ROLE_SHELL)
        return actor->name;
    if (!actor->record->forked)
        return base_name(actor_argument(actor, 1));
    const FailedCallRecord *exec = last_call(actor->calls, CALL_EXEC);
    if (exec)
        return base_name(exec->path);
    const char *complaint = errors_complaint(scene, actor);
    const char *missing = scene_match(scene, "([^ :]+): command not found", complaint);
    const char *file = scene_match(scene, SHELL_PREFIX "(?!cd: )([^:]+): (?:No such|Permission)", complaint);
    return missing ? missing : file;
}

static gboolean was_unexpected(const Scene *scene, const Actor *command, const Actor *culprit)
{
    const char *name = name_command(scene, command);
    if (!name || !*name || role_of(name) >= ROLE_TOOL || culprit->role >= ROLE_TOOL ||
        !has_failed_by_itself(culprit) || was_stopped(scene, culprit) || lost_its_reader(scene, culprit) ||
        was_a_trial(scene, command))
        return FALSE;
    const char *line = script_line(scene, name, command);
    if (line ? script_line_is_guarded(scene, line) ||
                   (!actor_was_struck(culprit) && script_tests_status(scene, line))
             : asks_a_question(scene, culprit) || has_any_success(scene))
        return FALSE;
    double after_us = work_after_us(scene, culprit);
    return actor_was_struck(culprit) && line ? after_us < G_MAXDOUBLE : after_us < LEAST_WORK_US;
}

const Actor *blame_ignored_command(const Scene *scene)
{
    const Actor *first = NULL;
    guint suspects = 0;
    for (guint i = scene->actors->len; scene->whole && i > 0 && suspects < MOST_SUSPECTS; i--) {
        const Actor *command = scene->actors->pdata[i - 1];
        if (!actor_status(command) || command->role >= ROLE_TOOL || !is_run_by_script(command))
            continue;
        suspects++;
        const Actor *culprit = blame(scene, command);
        if (was_unexpected(scene, command, culprit))
            first = culprit;
    }
    return first;
}
