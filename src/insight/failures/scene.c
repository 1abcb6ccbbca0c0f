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

static void add_calls(Scene *scene, GHashTable *actors)
{
    const RecordBatch *calls = scene->job->failed_calls;
    g_autoptr(GHashTable) not_run = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < calls->len; i++) {
        const FailedCallRecord *call = calls->pdata[i];
        if (call->call == CALL_EXEC && call->path && g_strcmp0(call->error, "ENOENT") == 0)
            g_hash_table_add(not_run, call->path);
    }
    for (guint i = 0; i < calls->len; i++) {
        FailedCallRecord *call = calls->pdata[i];
        Actor *actor = find_actor(actors, &call->head, call->process_number);
        if (!call->path || !call->error)
            continue;
        if (call->call == CALL_EXEC && call->executable && g_hash_table_contains(not_run, call->executable))
            g_hash_table_insert(scene->interpreters, call->executable, call->path);
        else if (actor)
            g_ptr_array_add(actor->calls, call);
        else if (call->call == CALL_EXEC && call->process_number == UNKNOWN)
            g_ptr_array_add(scene->stray_execs, call);
    }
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
        if (actor->children->len > 0 && actor->role == ROLE_PROGRAM && actor_lends_environment(scene, actor))
            actor->role = ROLE_RELAY;
        actor->family_cpu_us = bounded(actor->family_cpu_us + actor->cpu_us);
        if (actor->parent)
            actor->parent->family_cpu_us = bounded(actor->parent->family_cpu_us + actor->family_cpu_us);
    }
    add_calls(scene, actors);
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
        scene->exact &= !scene_match(scene, "^(?:events-lost|agent-|short-processes-missed)", cause);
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
        .interpreters = g_hash_table_new(g_str_hash, g_str_equal),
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
    g_hash_table_unref(scene->interpreters);
    g_ptr_array_unref(scene->errors);
    g_ptr_array_unref(scene->kept);
    g_strfreev(scene->script);
    record_unref(scene->stand_in);
    g_free(scene);
}
