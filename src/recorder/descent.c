#include "recorder/descent.h"

#include "base/clock.h"
#include "capture/proc_reader.h"
#include "recorder/admission.h"
#include "recorder/slot.h"

/* How long a reader waits for the scheduler to learn a new job's group. */
static const gint64 marking_us = 5 * SECOND_US;

typedef struct {
    GroupId group;
    Launcher launcher; /* owns what it points to, but for its rule */
    Stay *stay;
    Step *step; /* NULL once it has ended; it is then kept only until its stay has a name */
} JobLauncher;

static void job_launcher_free(void *data)
{
    Launcher *launcher = &((JobLauncher *)data)->launcher;
    g_free((char *)launcher->executable);
    g_free((char *)launcher->directory);
    g_bytes_unref(launcher->arguments);
    g_free(data);
}

GHashTable *descent_launchers_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, job_launcher_free);
}

static JobLauncher *find_launcher(const Roster *roster, GroupId group)
{
    return g_hash_table_lookup(roster->launchers, &group);
}

static const Scheduler *scheduler_of(const Roster *roster, const LauncherRule *wanted)
{
    for (const Scheduler *scheduler = roster->schedulers; scheduler->type; scheduler++) {
        const Descent *descent = scheduler->type->descent;
        for (const LauncherRule *rule = descent ? descent->rules : NULL; rule && rule->program; rule++) {
            if (rule == wanted)
                return scheduler;
        }
    }
    return NULL;
}

static gboolean is_batch_cgroup(const Roster *roster, const char *path)
{
    for (const Scheduler *scheduler = roster->schedulers; scheduler->type; scheduler++) {
        g_auto(JobPlace) place = {0};
        if (!scheduler->type->auxiliary && scheduler->type->locate &&
            scheduler->type->locate(scheduler->self, path, &place) && place.step)
            return TRUE;
    }
    return FALSE;
}

/* What a job starts stays that job's, even if root runs a whole scheduler in it. */
static gboolean runs_in_batch_job(const Roster *roster, ProcessId launcher)
{
    const Process *process = tracker_find(&roster->tracker, launcher);
    if (process && !process->claimed)
        return !process->stay->scheduler->type->auxiliary;
    g_autofree char *cgroups = g_hash_table_size(roster->cgroups) ? proc_read_cgroups(launcher) : NULL;
    for (CgroupHierarchy hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++) {
        g_autofree char *path = cgroup_path_in(cgroups, hierarchy);
        if (path && is_batch_cgroup(roster, path))
            return TRUE;
    }
    return FALSE;
}

static Stay *find_stay(const Roster *roster, const Scheduler *scheduler, const JobPlace *place)
{
    for (guint i = 0; !place->provisional && i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        if (stay->scheduler == scheduler && stay_is_by_descent(stay) && !stay->ended_us &&
            !stay->provisional && g_str_equal(stay->head->job, place->job))
            return stay;
    }
    return NULL;
}

static void note_owner(Stay *stay, gint64 uid)
{
    if (uid == UNKNOWN)
        return;
    stay->uid = uid;
    stay->owner_is_certain = TRUE;
}

/* A stay that is resumed keeps the group of its first launcher, which names its account of files. */
static Stay *begin_stay(Roster *roster, const Scheduler *scheduler, const JobLauncher *first,
                        const JobPlace *place)
{
    Stay *stay = admission_begin_stay(roster, scheduler, first->group, place, first->launcher.started_us);
    note_owner(stay, place->uid);
    slot_prepare(stay, &first->launcher);
    if (stay->group != first->group)
        tracker_add_group(&roster->tracker, stay->group, stay, NULL);
    return stay;
}

static gboolean on_launcher_added(void *context, GroupId group, const Launcher *launcher)
{
    Roster *roster = context;
    const Scheduler *scheduler = scheduler_of(roster, launcher->rule);
    g_auto(JobPlace) place = {.uid = UNKNOWN};
    if (!roster->checkpoints)
        roster_watch_files(roster, TRUE);
    if (runs_in_batch_job(roster, lineage_launcher(group)) ||
        !scheduler->type->descent->locate(scheduler->self, launcher, &place))
        return FALSE;
    JobLauncher *kept = g_new(JobLauncher, 1);
    *kept = (JobLauncher){group, *launcher, find_stay(roster, scheduler, &place)};
    kept->launcher.executable = g_strdup(launcher->executable);
    kept->launcher.directory = g_strdup(launcher->directory);
    kept->launcher.arguments = launcher->arguments ? g_bytes_ref(launcher->arguments) : NULL;
    g_hash_table_replace(roster->launchers, &kept->group, kept);
    if (!kept->stay)
        kept->stay = begin_stay(roster, scheduler, kept, &place);
    kept->step = admission_join(roster, kept->stay, group, &place, launcher->started_us);
    return TRUE;
}

static gint64 find_gid(const Roster *roster, const JobLauncher *known)
{
    const Scheduler *scheduler = known->stay->scheduler;
    const Descent *descent = scheduler->type->descent;
    gint64 gid = descent->find_gid ? descent->find_gid(scheduler->self, &known->launcher) : UNKNOWN;
    if (gid != UNKNOWN)
        g_hash_table_add(roster->job_gids, GUINT_TO_POINTER(gid));
    return gid;
}

gboolean descent_screen_reader(void *context, Identity *identity)
{
    const Roster *roster = context;
    GHashTableIter launchers;
    g_hash_table_iter_init(&launchers, roster->launchers);
    for (const JobLauncher *known; g_hash_table_iter_next(&launchers, NULL, (void **)&known);) {
        if (find_gid(roster, known) == UNKNOWN && known->stay->scheduler->type->descent->find_gid &&
            known->stay->uid == identity->uid && clock_boot_us() - known->launcher.started_us < marking_us)
            return FALSE;
    }
    guint32 kept = 0;
    for (guint32 i = 0; i < identity->group_count; i++) {
        if (!g_hash_table_contains(roster->job_gids, GUINT_TO_POINTER(identity->groups[i])))
            identity->groups[kept++] = identity->groups[i];
    }
    identity->group_count = kept;
    return TRUE;
}

static void on_launcher_ended(void *context, GroupId group)
{
    Roster *roster = context;
    JobLauncher *ended = find_launcher(roster, group);
    roster_try_naming(roster, ended->stay);
    find_gid(roster, ended);
    ended->step = NULL;
    if (!ended->stay->provisional)
        g_hash_table_remove(roster->launchers, &group);
    admission_leave(roster, group);
}

static LineageMarks marks_of(void *context, GroupId group)
{
    const JobLauncher *known = find_launcher(context, group);
    const Stay *stay = known->stay;
    return (LineageMarks){stay->uid, find_gid(context, known), slot_is_held(stay) ? stay->directory : NULL};
}

static GroupId lineage_of(void *context, ProcessId id)
{
    const Roster *roster = context;
    const Process *process = tracker_find(&roster->tracker, id);
    if (!process || process->claimed)
        return 0;
    GHashTableIter launchers;
    g_hash_table_iter_init(&launchers, roster->launchers);
    for (const JobLauncher *known; g_hash_table_iter_next(&launchers, NULL, (void **)&known);) {
        if (known->step == process->step)
            return known->group;
    }
    return 0;
}

void descent_listen(CaptureListener *listener)
{
    listener->launcher_added = on_launcher_added;
    listener->launcher_ended = on_launcher_ended;
    listener->lineage_marks = marks_of;
    listener->lineage_of = lineage_of;
}

/* A provisional stay has one launcher. */
char *descent_name_job(const Roster *roster, Stay *stay)
{
    const JobLauncher *known = find_launcher(roster, stay->group);
    g_auto(JobPlace) place = {.uid = UNKNOWN};
    if (!known || !stay->scheduler->type->descent->locate(stay->scheduler->self, &known->launcher, &place) ||
        place.provisional)
        return NULL;
    note_owner(stay, place.uid);
    stay->lent_account = place.lent_account;
    if (place.node) {
        g_free(stay->head->node);
        stay->head->node = g_steal_pointer(&place.node);
    }
    return g_steal_pointer(&place.job);
}

void descent_take(Roster *roster, const ProcessEvent *event)
{
    const JobLauncher *known = find_launcher(roster, event->group);
    Process *process = tracker_find(&roster->tracker, event->process);
    if (!known || !process || process->stay != known->stay || event->claimed)
        return;
    const Process *parent = tracker_find(&roster->tracker, process->parent);
    if (event->type == EVENT_FORK && parent && parent->inside_us && parent->inside_us < event->time_us)
        process->inside_us = event->time_us;
    gboolean is_started = event->type == EVENT_EXEC && !process->parent;
    if (is_started)
        roster_try_naming(roster, known->stay);
    if (is_started || event->type == EVENT_MOVE)
        slot_place(process, &known->launcher, event->type == EVENT_MOVE ? event->time_us : clock_boot_us());
}

void descent_end_sweep(Roster *roster)
{
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        GHashTableIter launchers;
        g_hash_table_iter_init(&launchers, roster->launchers);
        for (const JobLauncher *known;
             !stay->directory && g_hash_table_iter_next(&launchers, NULL, (void **)&known);) {
            if (known->stay == stay)
                slot_seek(stay, known->step, &known->launcher);
        }
        if (stay_is_by_descent(stay))
            slot_add_outside(stay);
    }
}

gboolean descent_awaits_name(Roster *roster, Stay *stay)
{
    if (!stay_is_by_descent(stay))
        return FALSE;
    roster_try_naming(roster, stay);
    return stay->provisional;
}

void descent_close_stay(Roster *roster, Stay *stay)
{
    g_hash_table_remove(roster->launchers, &stay->group);
    for (GList *item = stay->processes.head; item && stay_is_by_descent(stay); item = item->next) {
        const Process *process = item->data;
        stay->gaps[GAP_PROCESSES_LEFT_RUNNING] += process->run.executable && !process->ending;
    }
}
