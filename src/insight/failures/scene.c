#include "insight/failures/scene.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "insight/failures/errors.h"
#include "insight/failures/script.h"

/* Beyond any real time or total, and small enough that sums of them do not overflow. */
#define LARGEST_FIGURE (G_GINT64_CONSTANT(1) << 52)

static gint64 bounded(gint64 figure)
{
    return CLAMP(figure, 0, LARGEST_FIGURE);
}

static void actor_free(void *data)
{
    Actor *actor = data;
    g_ptr_array_unref(actor->children);
    g_ptr_array_unref(actor->calls);
    g_free(actor);
}

/* A script goes by its own name, where that is known to have a role: `which` is one. */
static void take_record(Actor *actor, const ProcessRecord *record)
{
    actor->record = record;
    const char *called = base_name(actor_argument(actor, 0));
    actor->name = *called ? called + (*called == '-') : base_name(record->executable);
    actor->role = role_of(actor->name);
    if (actor->role == ROLE_PROGRAM)
        actor->role = role_of(base_name(record->executable));
    const char *script = base_name(actor_argument(actor, 1));
    if (actor->role == ROLE_SHELL && role_of(script) != ROLE_PROGRAM)
        actor->role = role_of(script);
    actor->ended_us = bounded(record->ended_us == UNKNOWN ? record->head.time_us : record->ended_us);
    actor->cpu_us = bounded(actor->cpu_us + bounded(record->usage.cpu_us));
}

static Actor *add_actor(Scene *scene, Actor *parent, gint64 started_us)
{
    Actor *actor = g_new(Actor, 1);
    *actor = (Actor){NULL, parent, g_ptr_array_new(), g_ptr_array_new(), .started_us = bounded(started_us)};
    g_ptr_array_add(scene->actors, actor);
    if (parent)
        g_ptr_array_add(parent->children, actor);
    return actor;
}

static char *key_of(const Record *head, gint64 number)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", number, head->first_seen_us,
                           head->node ? head->node : "");
}

static Actor *find_actor(GHashTable *actors, const Record *head, gint64 number)
{
    g_autofree char *key = key_of(head, number);
    return g_hash_table_lookup(actors, key);
}

static void add_actors(Scene *scene)
{
    const Job *job = scene->job;
    g_autoptr(GHashTable) actors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < job->processes->len; i++) {
        const ProcessRecord *record = job->processes->pdata[i];
        Actor *actor = find_actor(actors, &record->head, record->parent_number);
        if (!actor || actor->record->outcome != PROCESS_REPLACED || actor->record->pid != record->pid)
            actor = add_actor(scene, actor, record->started_us);
        take_record(actor, record);
        g_hash_table_insert(actors, key_of(&record->head, record->number), actor);
    }
    for (guint i = scene->actors->len; i > 0; i--) {
        Actor *actor = scene->actors->pdata[i - 1];
        actor->family_cpu_us = bounded(actor->family_cpu_us + actor->cpu_us);
        if (actor->parent)
            actor->parent->family_cpu_us = bounded(actor->parent->family_cpu_us + actor->family_cpu_us);
    }
    for (guint i = 0; i < job->failed_calls->len; i++) {
        FailedCallRecord *call = job->failed_calls->pdata[i];
        Actor *actor = find_actor(actors, &call->head, call->process_number);
        if (!call->path || !call->error)
            continue;
        if (actor)
            g_ptr_array_add(actor->calls, call);
        else if (call->call == CALL_EXEC && call->process_number == UNKNOWN)
            g_ptr_array_add(scene->stray_execs, call);
    }
}

static gboolean is_top(const Actor *actor)
{
    return !actor->parent && (actor->record->parent_number == UNKNOWN || actor->children->len > 0 ||
                              actor->record->started_us != actor->started_us);
}

/* Tasks, and a site's prolog, have no parent either. The nodes' clocks may differ. */
static Actor *find_root(const Scene *scene)
{
    const char *first_node = list_next(scene->state->nodes, NULL);
    gint64 longest_us = 0;
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *actor = scene->actors->pdata[i];
        longest_us = MAX(longest_us, is_top(actor) ? actor->ended_us - actor->started_us : 0);
    }
    Actor *root = NULL;
    gboolean root_is_first = FALSE;
    for (guint i = 0; i < scene->actors->len; i++) {
        Actor *actor = scene->actors->pdata[i];
        gboolean is_first = g_strcmp0(actor->record->head.node, first_node) == 0;
        if (!is_top(actor) ||
            (longest_us > SECOND_US && actor->ended_us - actor->started_us < longest_us / 2))
            continue;
        if (!root || (is_first == root_is_first ? actor->started_us < root->started_us : is_first)) {
            root = actor;
            root_is_first = is_first;
        }
    }
    return root;
}

static void cast_root(Scene *scene)
{
    const JobStateRecord *state = scene->state;
    scene->root = find_root(scene);
    const ProcessRecord *seen = scene->root ? scene->root->record : NULL;
    if (seen && (seen->outcome == PROCESS_EXITED || seen->outcome == PROCESS_KILLED))
        return;
    ProcessRecord *record = scene->stand_in = seen ? record_copy(seen) : record_new(RECORD_PROCESS);
    if (state->signal > 0 || state->exit_code != UNKNOWN) {
        record->outcome = state->signal > 0 ? PROCESS_KILLED : PROCESS_EXITED;
        record->signal = state->signal;
        record->exit_code = state->exit_code;
    }
    if (!seen) {
        record->ended_us = state->ended_us;
        scene->root = add_actor(scene, NULL, state->started_us);
        take_record(scene->root, record);
        scene->root->role = ROLE_SHELL;
    }
    scene->root->record = record;
    scene->root->ended_us = MAX(scene->root->ended_us, bounded(state->ended_us));
}

static void judge_record(Scene *scene)
{
    const Job *job = scene->job;
    gint64 processes = 0;
    scene->exact = job->nodes->len > 0;
    for (guint i = 0; i < job->nodes->len; i++) {
        const NodeTotalsRecord *totals = job->nodes->pdata[i];
        scene->exact &= g_strcmp0(totals->capture, "bpf") == 0;
        processes = known_sum(processes, totals->processes);
    }
    for (guint i = 0; i < job->gaps->len; i++) {
        const char *cause = ((const GapRecord *)job->gaps->pdata[i])->cause;
        scene->exact &= !scene_match(scene, "^(?:events-lost|agent-)", cause);
    }
    scene->whole = processes <= job->processes->len;
}

Scene *scene_new(const Case *subject)
{
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){
        subject->job,
        subject->job->state,
        subject->mount_health,
        g_ptr_array_new_with_free_func(actor_free),
        .stray_execs = g_ptr_array_new(),
        .kept = g_ptr_array_new_with_free_func(g_free),
    };
    add_actors(scene);
    cast_root(scene);
    judge_record(scene);
    scene->errors = errors_read(scene);
    scene->script = script_read(scene);
    return scene;
}

void scene_free(Scene *scene)
{
    g_ptr_array_unref(scene->actors);
    g_ptr_array_unref(scene->stray_execs);
    g_ptr_array_unref(scene->errors);
    g_ptr_array_unref(scene->kept);
    g_strfreev(scene->script);
    record_unref(scene->stand_in);
    g_free(scene);
}

gint64 actor_status(const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    if (!process_record_failed(record))
        return 0;
    return record->outcome == PROCESS_KILLED ? STATUS_SIGNALLED + bounded(record->signal) : record->exit_code;
}

gboolean actor_is_python(const Actor *actor)
{
    return g_str_has_prefix(base_name(actor->record->executable), "python");
}

gboolean actors_overlap(const Actor *a, const Actor *b)
{
    return a->started_us <= b->ended_us && b->started_us <= a->ended_us;
}

const char *actor_argument(const Actor *actor, guint index)
{
    const char *argument = list_next(actor->record->arguments, NULL);
    for (; argument && index > 0; index--)
        argument = list_next(actor->record->arguments, argument);
    return argument;
}

gboolean actor_was_given(const Actor *actor, const char *word)
{
    GBytes *arguments = actor->record->arguments;
    for (const char *argument = actor_argument(actor, 1); argument;
         argument = list_next(arguments, argument)) {
        if (has_word(argument, word))
            return TRUE;
    }
    return FALSE;
}

const FailedCallRecord *last_call(const GPtrArray *calls, FailedCall kind)
{
    for (guint i = calls->len; i > 0; i--) {
        const FailedCallRecord *call = calls->pdata[i - 1];
        if (call->call == kind)
            return call;
    }
    return NULL;
}

static gboolean ran_to_end(const Scene *scene, const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    return record->outcome == PROCESS_RUNNING || record->killer == KILLER_SCHEDULER ||
           actor->ended_us >= scene->root->ended_us - (scene->exact ? SECOND_US / 2 : 2 * SECOND_US);
}

static int busiest_first(const void *first, const void *second)
{
    const Actor *a = *(void *const *)first, *b = *(void *const *)second;
    return (a->cpu_us < b->cpu_us) - (a->cpu_us > b->cpu_us);
}

GPtrArray *scene_last_running(const Scene *scene, const char *node)
{
    GPtrArray *running = g_ptr_array_new();
    for (guint i = 0; i < scene->actors->len; i++) {
        Actor *actor = scene->actors->pdata[i];
        gboolean wanted = *actor->name && actor->role != ROLE_LAUNCHER && ran_to_end(scene, actor) &&
                          (!node || g_strcmp0(actor->record->head.node, node) == 0);
        for (guint k = 0; wanted && actor->role != ROLE_PROGRAM && k < actor->children->len; k++)
            wanted = !ran_to_end(scene, actor->children->pdata[k]);
        if (wanted)
            g_ptr_array_add(running, actor);
    }
    g_ptr_array_sort(running, busiest_first);
    return running;
}
