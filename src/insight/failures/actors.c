/* What can be asked of the scene's processes. */
#include "base/clock.h"
#include "base/list.h"
#include "insight/failures/scene.h"

gint64 actor_status(const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    if (!process_record_failed(record))
        return 0;
    return record->outcome == PROCESS_KILLED ? STATUS_SIGNALLED + CLAMP(record->signal, 0, G_MAXUINT8)
                                             : record->exit_code;
}

/* The index of the argument that names the program or, for an interpreter, its script or module; or -1. */
static int find_called(const Scene *scene, const Actor *actor, const char *pattern)
{
    gboolean interprets = actor->role == ROLE_SHELL || actor_is_python(actor) ||
                          g_str_has_prefix(base_name(actor->record->executable), "perl");
    int index = 0;
    if (interprets) {
        do
            index++;
        while (index < 4 && scene_match(scene, "^-(?!c$|e$)", actor_argument(actor, index)));
    }
    return scene_match(scene, pattern, base_name(actor_argument(actor, index))) ? index : -1;
}

gboolean actor_configures(const Scene *scene, const Actor *actor)
{
    return find_called(scene, actor, "^(?:[Cc]onfigure|cmake|meson)$") >= 0 &&
           !actor_was_given(actor, "--build") && !actor_was_given(actor, "-E") &&
           !actor_was_given(actor, "compile");
}

gboolean actor_runs_tests(const Scene *scene, const Actor *actor)
{
    return find_called(scene, actor,
                       "^(?:py\\.?test(?:-3)?|unittest|tox|nox|ctest|prove|bats|test_\\w+\\.py)$") >= 0;
}

gboolean actor_lends_environment(const Scene *scene, const Actor *actor)
{
    int index = find_called(scene, actor, "^(?:conda|mamba|micromamba|pixi|uv|poetry|pipenv)$");
    return index >= 0 && g_strcmp0(actor_argument(actor, index + 1), "run") == 0;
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
