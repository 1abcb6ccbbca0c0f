#include "agent/recording.h"

#include <malloc.h>

#include "base/config_changes.h"
#include "base/files.h"
#include "recorder/observer.h"
#include "sample/node_root.h"

static char *make_state_directory(const Recording *recording, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(recording->data_directory, "state", name, NULL);
    return directory_make_private(path, error) ? g_steal_pointer(&path) : NULL;
}

static void close_recorder(Recording *recording)
{
    if (recording->recorder)
        herald_retire(recording->herald, g_steal_pointer(&recording->recorder));
}

/* Before the scheduler starts, so that no record of a controller's passes for a node's. */
static void note_role(Recording *recording, const Scheduler *scheduler)
{
    g_auto(HostRole) role = scheduler_describe(scheduler);
    recording->is_controller |= role.is_controller;
    g_atomic_int_set(&recording->only_node,
                     !recording->is_controller && (recording->only_node || role.node_daemon));
}

static gboolean open_scheduler(Recording *recording, const SchedulerType *type, GError **error)
{
    g_autofree char *directory = make_state_directory(recording, type->name, error);
    if (!directory)
        return FALSE;
    SchedulerSettings settings = {recording->config, recording->node, directory, recording->output};
    Scheduler scheduler = {type, type->open(&settings, error)};
    if (!scheduler.self)
        return !*error;
    note_role(recording, &scheduler);
    if (!type->start(scheduler.self, error)) {
        type->close(scheduler.self);
        return FALSE;
    }
    /* A recorder's schedulers are fixed. The next one goes on from its checkpoints. */
    close_recorder(recording);
    herald_add(recording->herald, scheduler);
    g_array_append_val(recording->schedulers, scheduler);
    return TRUE;
}

static gboolean open_recorder(Recording *recording, GError **error)
{
    g_autofree char *directory = make_state_directory(recording, "jobs", error);
    RecorderSettings settings = {
        recording->config, herald_output(recording->herald),          recording->node,
        directory,         (const void *)recording->schedulers->data, recording->inspector};
    if (!directory || !(recording->recorder = recorder_new(&settings, error)))
        return FALSE;
    const Capture *capture = &recorder_roster(recording->recorder)->host.capture;
    log_line("capturing processes with %s%s%s", capture->type->name, capture->passed_over ? ", because " : "",
             capture->passed_over ? capture->passed_over : "");
    if (capture->lack)
        log_line("%s", capture->lack);
    /* Loading BPF reads megabytes of the kernel's types. */
    malloc_trim(0);
    return TRUE;
}

/* A scheduler that turns up broken is no reason to stop recording another's jobs, whichever comes first. */
gboolean recording_add(Recording *recording, const SchedulerType *const *types, GError **error)
{
    g_autoptr(GError) failure = NULL;
    const SchedulerType *broken = NULL;
    for (const SchedulerType *const *type = types; *type && (!failure || recording->may_go_without); type++) {
        g_autoptr(GError) fault = NULL;
        if (!open_scheduler(recording, *type, &fault) && !failure) {
            failure = g_steal_pointer(&fault);
            broken = *type;
        }
    }
    if (broken && (!recording->may_go_without || recording->schedulers->len == 0)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (broken)
        log_fault(&recording->search_fault, "%s; going on without %s", failure->message, broken->name);
    return recording->schedulers->len == 0 || recording->recorder || open_recorder(recording, error);
}

gboolean recording_start(Recording *recording, GError **error)
{
    recording->is_controller = FALSE;
    recording->schedulers = g_array_new(TRUE, TRUE, sizeof(Scheduler));
    recording->herald = herald_new(recording->config, recording->output, &recording->recorder);
    if (!recording_add(recording, scheduler_types, error))
        return FALSE;
    if (!recording->recorder)
        log_line("no scheduler is configured on this machine, so nothing is recorded until one is "
                 "(to record one command, use jobtrail run)");
    recording->may_go_without = TRUE;
    return TRUE;
}

void recording_stop(Recording *recording)
{
    close_recorder(recording);
    g_clear_pointer(&recording->herald, herald_free);
    for (guint i = 0; recording->schedulers && i < recording->schedulers->len; i++) {
        const Scheduler *scheduler = &g_array_index(recording->schedulers, Scheduler, i);
        scheduler->type->close(scheduler->self);
    }
    g_clear_pointer(&recording->schedulers, g_array_unref);
}

gboolean recording_is_outdated(const Recording *recording, const Config *next)
{
    const Config *config = recording->config;
    gboolean differs =
        config_differs(config, next, capture_keys) || config_differs(config, next, recorder_keys) ||
        config_differs(config, next, mount_keys) || herald_is_outdated(recording->herald, next);
    for (const ObserverType *const *type = observer_types; *type; type++)
        differs = differs || ((*type)->keys && config_differs(config, next, (*type)->keys));
    for (const SchedulerType *const *type = scheduler_types; *type; type++)
        differs = differs || config_differs(config, next, (*type)->keys);
    return differs;
}

static gboolean try_schedulers(const SchedulerSettings *settings, GError **error)
{
    for (const SchedulerType *const *type = scheduler_types; *type; type++) {
        GError *failure = NULL;
        void *scheduler = (*type)->open(settings, &failure);
        if (failure) {
            g_propagate_error(error, failure);
            return FALSE;
        }
        g_clear_pointer(&scheduler, (*type)->close);
    }
    return TRUE;
}

gboolean recording_try(const Config *config, const char *node, GError **error)
{
    g_autoptr(MountTable) mounts = mount_table_new(config, NULL, error);
    g_autofree char *root = mounts ? node_root(config, error) : NULL;
    void *budget = root ? budget_observer.open(NULL, config, &(CaptureSettings){0}, error) : NULL;
    if (!budget)
        return FALSE;
    budget_observer.close(budget);
    return try_schedulers(&(SchedulerSettings){config, node}, error);
}
