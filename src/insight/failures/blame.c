/* From a failed process to the one that made it fail. */
#include "insight/failures/blame.h"

#include <signal.h>

#include "base/clock.h"
#include "insight/failures/errors.h"
#include "insight/failures/script.h"

/* A program that fails over its child's failure does so within this time. */
#define REACTION_US (2 * SECOND_US)

/* By which the clocks of two nodes may differ. */
#define SKEW_US (2 * SECOND_US)

gboolean actor_was_struck(const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    if (record->outcome != PROCESS_KILLED || record->killer == KILLER_JOB ||
        record->killer == KILLER_SCHEDULER)
        return FALSE;
    switch (record->signal) {
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGFPE:
    case SIGABRT:
    case SIGSYS:
    case SIGTRAP:
    case SIGXCPU:
    case SIGXFSZ:
        return TRUE;
    default:
        return record->killer == KILLER_OUT_OF_MEMORY || record->killer == KILLER_OUTSIDE;
    }
}

/* When one task fails, the others lose their peer or are killed. */
static int innocence(const Actor *task)
{
    if (actor_was_struck(task))
        return 0;
    return task->record->outcome == PROCESS_KILLED ? 2 : 1;
}

static const Actor *likelier(const Actor *a, const Actor *b)
{
    if (!a || !b)
        return a ? a : b;
    if (innocence(a) != innocence(b))
        return innocence(a) < innocence(b) ? a : b;
    return a->ended_us <= b->ended_us ? a : b;
}

/* The ancestor that is the given launcher, or else that has no parent, if all on the way are launchers. */
static const Actor *find_head(const Actor *task, const Actor *launcher)
{
    while (task != launcher && task->parent && task->parent->role == ROLE_LAUNCHER)
        task = task->parent;
    return task == launcher || !task->parent ? task : NULL;
}

static const Actor *find_failed_task(const Scene *scene, const Actor *launcher)
{
    const Actor *named = NULL, *any = NULL;
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *task = scene->actors->pdata[i];
        if (!actor_status(task) || task->role == ROLE_LAUNCHER)
            continue;
        const Actor *head = find_head(task, launcher);
        gint64 skew_us = g_strcmp0(task->record->head.node, launcher->record->head.node) != 0 ? SKEW_US : 0;
        if (!head || (head == scene->root && head != launcher) ||
            task->started_us < launcher->started_us - skew_us ||
            task->started_us > launcher->ended_us + skew_us)
            continue;
        any = likelier(any, task);
        if (head == launcher || actor_was_given(launcher, task->name) ||
            actor_was_given(launcher, base_name(actor_argument(task, 1))))
            named = likelier(named, task);
    }
    return named ? named : any;
}

static gboolean is_followed_by_work(const Actor *parent, const Actor *child)
{
    for (guint i = 0; i < parent->children->len; i++) {
        const Actor *later = parent->children->pdata[i];
        if (later->started_us > child->ended_us && later->role < ROLE_TOOL && !later->record->forked &&
            later->family_cpu_us > child->family_cpu_us / 2)
            return TRUE;
    }
    return FALSE;
}

/* A shell also fails by itself: over `cd`, its syntax, or a command that it cannot find. */
static gboolean has_own_complaint(const Scene *scene, const Actor *child)
{
    gint64 status = actor_status(child);
    gboolean never_ran =
        child->record->forked > 0 && (status == STATUS_NOT_FOUND || status == STATUS_CANNOT_RUN);
    return (child->role != ROLE_SHELL || never_ran) &&
           scene_match(scene, SHELL_PREFIX "(?:cd: |source: |\\.: |.*(?:(?i:syntax error)|unbound variable))",
                       errors_last_complaint(scene));
}

static gboolean script_failed_over(const Scene *scene, const Actor *parent, const Actor *child)
{
    gint64 status = actor_status(parent);
    if (parent->role == ROLE_SHELL && status < STATUS_CANNOT_RUN && has_own_complaint(scene, child))
        return FALSE;
    /* Any number of things exit with 1 or 2, but another code that comes again is the same. */
    if (actor_status(child) == status)
        return status > 2 || !is_followed_by_work(parent, child);
    if (status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND || child->record->signal == SIGPIPE ||
        is_followed_by_work(parent, child))
        return FALSE;
    if (parent->role == ROLE_RELAY)
        return TRUE;
    if (child->record->outcome == PROCESS_KILLED && !actor_was_struck(child))
        return FALSE;
    const char *name = child->record->forked
                           ? scene_match(scene, "([^ :]+): command not found", errors_complaint(scene, child))
                           : child->name;
    const char *line = name ? script_line(scene, name, child) : NULL;
    if (has_word(line, "exit") || has_word(line, "die"))
        return TRUE;
    return name && role_of(name) < ROLE_TOOL && child->role < ROLE_TOOL &&
           !script_line_is_guarded(scene, line);
}

static gboolean program_failed_over(const Scene *scene, const Actor *parent, const Actor *child)
{
    if (child->started_us < parent->record->started_us || is_followed_by_work(parent, child))
        return FALSE;
    const FailedCallRecord *exec = last_call(child->calls, CALL_EXEC);
    const char *complaint = errors_complaint(scene, parent);
    if (exec ? has_word(complaint, base_name(exec->path))
             : !child->record->forked && has_word(complaint, child->name) && has_word(complaint, "returned"))
        return TRUE;
    if (parent->ended_us - child->ended_us > REACTION_US || child->role == ROLE_PROBE)
        return FALSE;
    gboolean said_otherwise = actor_is_python(parent) && complaint && !has_word(complaint, "returned");
    return actor_was_struck(child) || (actor_status(child) == actor_status(parent) && !said_otherwise);
}

static int latest_first(const void *first, const void *second)
{
    const Actor *a = *(void *const *)first, *b = *(void *const *)second;
    return (a->ended_us < b->ended_us) - (a->ended_us > b->ended_us);
}

/* A script may keep a command's status, and tidy up before it exits with that. */
static gboolean outranks_later(const Scene *scene, const Actor *parent, const Actor *child,
                               const Actor *later)
{
    gint64 status = actor_status(parent);
    if (actor_status(child) != status)
        return FALSE;
    gboolean exits_with_kept =
        parent == scene->root && scene_match(scene, "^\\s*exit \"?\\$\\{?\\w", script_last_line(scene));
    if (parent->role == ROLE_SHELL && actor_status(later) != status && (status > 2 || exits_with_kept))
        return TRUE;
    return later->role == ROLE_PROBE && child->role == ROLE_PROGRAM &&
           !script_line_is_guarded(scene, script_line(scene, child->name, child));
}

static const Actor *find_failed_child(const Scene *scene, const Actor *parent)
{
    enum {
        MOST_SUSPECTS = 8
    };
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    for (guint i = 0; i < parent->children->len; i++) {
        Actor *child = parent->children->pdata[i];
        if (actor_status(child) && child->ended_us <= parent->ended_us + (scene->exact ? 0 : REACTION_US))
            g_ptr_array_add(failed, child);
    }
    g_ptr_array_sort(failed, latest_first);
    gboolean is_script = parent->role == ROLE_SHELL || parent->role == ROLE_RELAY;
    const Actor *found = NULL;
    for (guint i = 0; i < MIN(failed->len, MOST_SUSPECTS); i++) {
        const Actor *child = failed->pdata[i];
        /* The first to fail in a pipeline starves the rest. */
        if (found && actors_overlap(found, child) && child->role < ROLE_TOOL &&
            child->record->signal != SIGPIPE)
            found = likelier(found, child);
        else if ((!found || outranks_later(scene, parent, child, found)) &&
                 (is_script ? script_failed_over : program_failed_over)(scene, parent, child))
            found = child;
    }
    return found;
}

static const Actor *find_cause(const Scene *scene, const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    gboolean raises_again = record->killer == KILLER_SELF && actor->role != ROLE_PROGRAM;
    if ((record->outcome == PROCESS_KILLED && !raises_again) || actor_configures(scene, actor))
        return NULL;
    return actor->role == ROLE_LAUNCHER ? find_failed_task(scene, actor) : find_failed_child(scene, actor);
}

const Actor *blame(const Scene *scene, const Actor *failed)
{
    enum {
        DEEPEST = 32 /* two launchers that ran at once could lead to each other */
    };
    const Actor *cause;
    for (guint depth = 0; depth < DEEPEST && (cause = find_cause(scene, failed)); depth++)
        failed = cause;
    return failed;
}
