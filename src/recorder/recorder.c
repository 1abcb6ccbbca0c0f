#include "recorder/recorder.h"

#include <glib-unix.h>

#include "base/clock.h"
#include "base/units.h"
#include "recorder/descent.h"
#include "recorder/report.h"
#include "recorder/tasks.h"
#include "recorder/watchlist.h"

const ConfigKey recorder_keys[] = {
    {"sample", "interval", CONFIG_DURATION, "10s", "1s"},
    {"sample", "task_interval", CONFIG_DURATION, "60s", "1s"},
    {0},
};

static const gint64 tick_us = SECOND_US;
static const gint64 slack_us = 100 * MILLISECOND_US;

/* A job's last exits come after its cgroup has gone: how often to look for them, and for how long. */
static const gint64 ending_poll_us = 20 * MILLISECOND_US, ending_us = 3 * SECOND_US;

/* How long a job's last report waits for its software to be looked up. */
static const gint64 surveying_us = INSPECTION_DEADLINE_US + 5 * SECOND_US;

/* How long the file hooks outlast the last job. Attaching them is a race with a job's first process. */
static const gint64 idling_us = MINUTE_US;

static const gsize fullest_outbox_bytes = MIB;

struct Recorder {
    Roster roster;
    Watchlist watchlist;
    gint64 interval_us, task_interval_us;
    gint64 next_tick_us; /* 0 while no job runs */
    gint64 next_sample_us, next_task_sample_us;
    gint64 busy_us; /* when it last had a job, or a sign of one */
    GSource *source;
};

typedef struct {
    GSource base;
    Recorder *recorder;
} RecorderSource;

/* All jobs are sampled together, so that one sweep serves them. A new job is also sampled after 1, 2, 4
 * seconds and so on, so that a short one has a curve and shows at once. */
static gboolean sample_is_due(const Recorder *recorder, const Stay *stay, gint64 now_us)
{
    gboolean early = stay->next_early_sample_us - stay->started_us < recorder->interval_us &&
                     stay->next_early_sample_us <= now_us + slack_us;
    return !stay->ended_us && !stay_is_idle(stay) &&
           (early || stay->incomplete || recorder->next_sample_us <= now_us + slack_us);
}

static gboolean tasks_are_due(const Recorder *recorder, gint64 now_us)
{
    return recorder->next_task_sample_us <= now_us + slack_us;
}

static void sample(Recorder *recorder, Stay *stay, gboolean swept, gint64 now_us)
{
    gboolean is_due = sample_is_due(recorder, stay, now_us);
    report_settle(stay, swept);
    if (stay->ended_us)
        return;
    if (is_due)
        report_queue_samples(stay, now_us);
    report_queue_task_samples(stay, tasks_are_due(recorder, now_us), now_us);
    roster_report(&recorder->roster, stay);
    while (stay->next_early_sample_us <= now_us + slack_us)
        stay->next_early_sample_us += stay->next_early_sample_us - stay->started_us;
}

static void plan_next(gint64 *next_us, gint64 interval_us, gint64 after_us)
{
    while (*next_us <= after_us)
        *next_us += interval_us;
}

static void tick(Recorder *recorder, gint64 now_us)
{
    Roster *roster = &recorder->roster;
    gboolean exact = roster->host.capture.sees_all, all_tasks = tasks_are_due(recorder, now_us);
    gboolean must_sweep =
        !exact || (g_hash_table_size(roster->launchers) && recorder->next_sample_us <= now_us + slack_us);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    roster->tick_us = now_us;
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        roster_try_naming(roster, stay);
        gboolean is_due = sample_is_due(recorder, stay, now_us) || (all_tasks && stay->sampled_tasks);
        if (is_due)
            g_ptr_array_add(due, stay);
        if (is_due || !exact) {
            report_read_cgroups(stay);
            tasks_read_cgroups(stay, all_tasks);
        }
        must_sweep |= is_due || (!stay->ended_us && stay->processes.length == 0 && !stay_is_by_descent(stay));
    }
    if (due->len)
        frequencies_expire(roster->host.frequencies);
    gboolean swept = must_sweep && roster_sweep(roster);
    for (guint i = 0; swept && i < roster->stays->len; i++)
        roster_end_if_empty(roster, roster->stays->pdata[i], now_us);
    mount_table_list(roster->host.mounts);
    observers_tick(&roster->host, now_us);
    roster->tick_us = 0;
    for (guint i = 0; i < due->len; i++)
        sample(recorder, due->pdata[i], swept, now_us);
    if (recorder->next_sample_us <= now_us + slack_us)
        roster_tidy(roster);
    tracker_prune_groups(&roster->tracker, now_us - ending_us);
    plan_next(&recorder->next_sample_us, recorder->interval_us, now_us + slack_us);
    plan_next(&recorder->next_task_sample_us, recorder->task_interval_us, now_us + slack_us);
    plan_next(&recorder->next_tick_us, tick_us, now_us);
}

static gboolean awaits_survey(Stay *stay, gint64 waited_us)
{
    return stay->survey && survey_hurry(stay->survey) && waited_us < surveying_us;
}

static gboolean awaits_exits(const Stay *stay, gint64 waited_us)
{
    return stay->host->capture.type->exact && stay->processes.length > 0 && waited_us < ending_us;
}

/* A survey that is open always has a timer, so this wakes. */
void recorder_await_survey(Stay *stay)
{
    for (gint64 began_us = clock_boot_us(); awaits_survey(stay, clock_boot_us() - began_us);)
        g_main_context_iteration(NULL, TRUE);
}

/* Returns whether a stay that has ended is still waiting for something. */
static gboolean attend_stays(Roster *roster, gint64 now_us)
{
    gboolean waiting = FALSE;
    for (guint i = roster->stays->len; i-- > 0;) {
        Stay *stay = roster->stays->pdata[i];
        if (stay->must_read)
            report_read_cgroups(stay);
        gint64 waited_us = now_us - stay->ended_us;
        if (stay->ended_us && !awaits_survey(stay, waited_us) && !awaits_exits(stay, waited_us) &&
            !(waited_us < ending_us && descent_awaits_name(roster, stay)))
            roster_close_stay(roster, stay);
        else if (stay->ended_us)
            waiting = TRUE;
        else if (stay->outbox_bytes > fullest_outbox_bytes)
            roster_report(roster, stay);
    }
    return waiting;
}

static void rest(Recorder *recorder, gint64 now_us)
{
    Roster *roster = &recorder->roster;
    if (!recorder->busy_us)
        recorder->busy_us = now_us;
    gint64 left_us = recorder->busy_us + idling_us - now_us;
    recorder->next_tick_us = 0;
    /* Without hooks, nothing tells of a new launcher. */
    gint64 sleep_us =
        recorder->watchlist.launchers->len && !roster->host.capture.type->exact ? tick_us : left_us;
    g_source_set_ready_time(recorder->source, sleep_us > 0 ? g_get_monotonic_time() + sleep_us : -1);
    if (left_us > 0)
        return;
    recorder->busy_us = 0;
    roster_watch_files(roster, FALSE);
    roster_tidy(roster);
}

static void work(Recorder *recorder)
{
    Roster *roster = &recorder->roster;
    roster->host.capture.type->drain(roster->host.capture.source);
    gint64 now_us = clock_boot_us();
    if (recorder->next_tick_us && now_us >= recorder->next_tick_us)
        tick(recorder, now_us);
    observers_look(&roster->host);
    gboolean waiting = attend_stays(roster, now_us);

    if (roster->stays->len == 0) {
        rest(recorder, now_us);
        return;
    }
    recorder->busy_us = now_us;
    if (!recorder->next_tick_us) {
        recorder->next_tick_us = now_us + tick_us;
        recorder->next_sample_us = now_us + recorder->interval_us;
        recorder->next_task_sample_us = now_us + recorder->task_interval_us;
    }
    gint64 sleep_us = MAX(recorder->next_tick_us - clock_boot_us(), 0);
    g_source_set_ready_time(recorder->source,
                            g_get_monotonic_time() + (waiting ? MIN(sleep_us, ending_poll_us) : sleep_us));
}

static gboolean dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
    work(((RecorderSource *)source)->recorder);
    return G_SOURCE_CONTINUE;
}

void recorder_wake(Recorder *recorder)
{
    g_source_set_ready_time(recorder->source, 0);
}

static void attach(Recorder *recorder)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    const Capture *capture = &recorder->roster.host.capture;
    int descriptor = capture->type->descriptor(capture->source);
    recorder->source = g_source_new(&functions, sizeof(RecorderSource));
    ((RecorderSource *)recorder->source)->recorder = recorder;
    if (descriptor >= 0)
        g_source_add_unix_fd(recorder->source, descriptor, G_IO_IN);
    g_source_attach(recorder->source, NULL);
}

static void catch_up(Recorder *recorder)
{
    Roster *roster = &recorder->roster;
    roster->host.capture.type->drain(roster->host.capture.source);
    roster_end_catching_up(roster);
    /* The file hooks begin attached, since attaching them again right after their trial would be slow. */
    roster_watch_files(roster, TRUE);
    if (roster->stays->len)
        recorder->next_tick_us = recorder->next_sample_us = recorder->next_task_sample_us = clock_boot_us();
    work(recorder);
}

Recorder *recorder_new(const RecorderSettings *settings, GError **error)
{
    g_autoptr(Recorder) recorder = g_new0(Recorder, 1);
    Roster *roster = &recorder->roster;
    recorder->interval_us = config_number(settings->config, "sample", "interval");
    recorder->task_interval_us = config_number(settings->config, "sample", "task_interval");
    watchlist_init(&recorder->watchlist, settings->schedulers);
    host_init(&roster->host, settings->output, settings->node);
    roster_init(roster, settings->schedulers, settings->state_directory);
    if (settings->inspector && config_number(settings->config, "capture", "software"))
        roster->host.desk = desk_new(settings->inspector);
    if (roster->host.desk && recorder->watchlist.launchers->len)
        desk_set_screen(roster->host.desk, descent_screen_reader, roster);
    CaptureSettings capture = {
        .launched = !settings->schedulers,
        .endings = roster->host.desk ? survey_endings() : NULL,
        .listener = roster_listener(roster),
    };
    watchlist_apply(&recorder->watchlist, &capture);
    roster->host.interval_us = recorder->interval_us;
    if (!(roster->host.mounts = mount_table_new(settings->config, NULL, error)) ||
        !observers_open(roster, settings->config, &capture, error) ||
        !capture_open(&roster->host.capture, settings->config, &capture, error))
        return NULL;
    attach(recorder);
    catch_up(recorder);
    return g_steal_pointer(&recorder);
}

/* A last sweep leaves the least for the next run to recover, and a job that has just ended gets its exits. */
static void finish(Roster *roster)
{
    for (guint i = 0; i < roster->stays->len; i++)
        tasks_read_cgroups(roster->stays->pdata[i], TRUE);
    roster_sweep(roster);
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        report_settle(stay, FALSE);
        report_queue_task_samples(stay, TRUE, clock_boot_us());
        awaits_survey(stay, 0);
    }
    for (guint i = 0; i < roster->stays->len; i++)
        recorder_await_survey(roster->stays->pdata[i]);
    while (attend_stays(roster, clock_boot_us())) {
        if (!g_main_context_iteration(NULL, FALSE))
            g_usleep(ending_poll_us);
        roster->host.capture.type->drain(roster->host.capture.source);
    }
}

void recorder_halt(Recorder *recorder)
{
    g_source_destroy(recorder->source);
}

void recorder_free(Recorder *recorder)
{
    if (recorder->source) {
        recorder_halt(recorder);
        g_source_unref(recorder->source);
        finish(&recorder->roster);
    }
    roster_clear(&recorder->roster);
    watchlist_clear(&recorder->watchlist);
    g_free(recorder);
}

Roster *recorder_roster(Recorder *recorder)
{
    return &recorder->roster;
}
