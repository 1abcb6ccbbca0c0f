#include "roster_rig.h"

#include <signal.h>

#include "base/clock.h"
#include "base/list.h"

RosterRig rig;

/* Paths are /JOB and /JOB/STEP. A job that starts with "s" is provisional. The steps "ranks" and
 * "script" have tasks. */
static gboolean locate(G_GNUC_UNUSED void *self, const char *path, JobPlace *place)
{
    g_auto(GStrv) names = g_strsplit(path + 1, "/", -1);
    *place = (JobPlace){g_strdup(names[0]),
                        names[0][0] == 's',
                        NULL,
                        UNKNOWN,
                        g_strconcat("/", names[0], NULL),
                        g_strdup(names[1]),
                        names[1] ? g_strdup(path) : NULL};
    place->has_one_task = g_strcmp0(names[1], "script") == 0;
    place->task_variable = place->has_one_task || g_strcmp0(names[1], "ranks") == 0 ? "RANK" : NULL;
    return TRUE;
}

static const char *cluster(G_GNUC_UNUSED void *self)
{
    return "test";
}

static char *name_job(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const char *directory)
{
    return g_strdup(rig.known_name);
}

static gboolean owns_process(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const char *step,
                             G_GNUC_UNUSED gint64 uid, const char *executable,
                             G_GNUC_UNUSED GBytes *arguments)
{
    return g_str_equal(executable, "/helper");
}

static gboolean locate_launcher(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const Launcher *launcher,
                                JobPlace *place)
{
    *place = (JobPlace){g_strdup(rig.known_name ? rig.known_name : "starter"), !rig.known_name,
                        .uid = UNKNOWN, .step = g_strdup("batch")};
    return TRUE;
}

const Descent roster_rig_descent = {(const LauncherRule[]){{"starter", "daemon"}, {0}}, locate_launcher};

static void keep(G_GNUC_UNUSED void *context, RecordBatch *batch)
{
    for (guint i = 0; i < batch->len; i++)
        g_ptr_array_add(rig.sent, record_ref(batch->pdata[i]));
}

void roster_rig_open(void)
{
    static const SchedulerType type = {"made-up",
                                       .cluster = cluster,
                                       .locate = locate,
                                       .name_job = name_job,
                                       .owns_process = owns_process,
                                       .descent = &roster_rig_descent};
    static const Scheduler schedulers[] = {{&type}, {0}};
    static const CaptureType exact = {"made-up", TRUE};
    host_init(&rig.roster.host, (RecordOutput){.offer = keep}, "node1");
    roster_init(&rig.roster, schedulers, rig.directory);
    rig.roster.host.capture.type = &exact;
    rig.roster.host.capture.sees_all = TRUE;
    rig.listener = roster_listener(&rig.roster);
    roster_end_catching_up(&rig.roster);
}

int roster_rig_set_up(G_GNUC_UNUSED void **state)
{
    rig = (RosterRig){.sent = record_batch_new(), .directory = scratch_new()};
    roster_rig_open();
    return 0;
}

int roster_rig_tear_down(G_GNUC_UNUSED void **state)
{
    roster_clear(&rig.roster);
    g_ptr_array_unref(rig.sent);
    scratch_clear(&rig.directory);
    return 0;
}

Stay *roster_rig_add_cgroup(GroupId group, const char *path)
{
    rig.listener.cgroup_added(&rig.roster, &(CgroupEvent){group, path, CGROUP_UNIFIED, clock_boot_us()});
    return tracker_find_group(&rig.roster.tracker, group)->stay;
}

ProcessEvent roster_rig_event_of(EventType type, GroupId group, ProcessId process)
{
    ProcessEvent event = process_event_new(type);
    event.group = group;
    event.process = process;
    event.time_us = clock_boot_us();
    return event;
}

void roster_rig_start(GroupId group, ProcessId process, const char *executable, gint64 uid)
{
    g_autoptr(GBytes) arguments = LIST(executable, "--password=hunter2");
    ProcessEvent event = roster_rig_event_of(EVENT_EXEC, group, process);
    event.uid = uid;
    event.program = (Program){executable, "/", arguments};
    rig.listener.process(&rig.roster, &event);
}

void roster_rig_end(GroupId group, ProcessId process, gint64 cpu_us, SignalSender sender)
{
    ProcessEvent event = roster_rig_event_of(EVENT_EXIT, group, process);
    event.usage.cpu_us = cpu_us;
    event.wait_status = sender.kind == SENDER_UNKNOWN ? 0 : SIGKILL;
    event.sender = sender;
    rig.listener.process(&rig.roster, &event);
}

void roster_rig_close_stay(Stay *stay)
{
    stay->ended_us = clock_boot_us();
    roster_close_stay(&rig.roster, stay);
}

guint roster_rig_count_sent(RecordKind kind)
{
    guint count = 0;
    for (guint i = 0; i < rig.sent->len; i++)
        count += ((Record *)rig.sent->pdata[i])->kind == kind;
    return count;
}

const void *roster_rig_last_sent(RecordKind kind)
{
    for (guint i = rig.sent->len; i-- > 0;) {
        if (((Record *)rig.sent->pdata[i])->kind == kind)
            return rig.sent->pdata[i];
    }
    fail_msg("no record of kind %d", kind);
}

gint64 roster_rig_gap_count(const char *cause)
{
    gint64 count = 0;
    for (guint i = 0; i < rig.sent->len; i++) {
        const GapRecord *gap = rig.sent->pdata[i];
        if (gap->head.kind == RECORD_GAP && g_str_equal(gap->cause, cause))
            count = gap->count;
    }
    return count;
}
