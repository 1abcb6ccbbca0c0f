#include "recorder/launch.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "capture/proc_reader.h"

static const gint64 poll_us = MILLISECOND_US, patience_us = 3 * SECOND_US;

static const Capture *capture_of(const Launch *launch)
{
    return &launch->stay->host->capture;
}

static Tracker *tracker_of(const Launch *launch)
{
    return &recorder_roster(launch->recorder)->tracker;
}

static gint64 children_cpu_us(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND_US + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
}

void launch_prepare(Launch *launch, Recorder *recorder, const char *cluster, const char *job)
{
    Roster *roster = recorder_roster(recorder);
    gint64 now_us = clock_boot_us();
    Stay *stay = roster_add_stay(roster, cluster, &(JobPlace){.job = (char *)job, .uid = getuid()}, now_us);
    tracker_add_group(&roster->tracker, LAUNCHED_GROUP, stay, stay_step(stay, NULL, NULL, now_us));
    /* A shell that execs this program hands down the CPU time of its own children. */
    *launch = (Launch){recorder, stay, .io_file = -1, .earlier_cpu_us = children_cpu_us()};
    recorder_wake(recorder);
}

/* The exec has begun by now, and it is done once the process has an image, or no memory at all. */
static gboolean read_after_exec(int pid, ProcessEvent *event)
{
    gint64 until_us = clock_boot_us() + 100 * poll_us;
    while (proc_read_usage(pid, event) == PROC_READ) {
        if (event->image || event->memory.peak_bytes == UNKNOWN || clock_boot_us() > until_us)
            return TRUE;
        g_usleep(poll_us / 10);
    }
    return FALSE;
}

void launch_started(Launch *launch, int pid, const Program *program, GBytes *environment)
{
    launch->pid = pid;
    if (capture_of(launch)->type->exact)
        return;
    g_autofree char *io_path = g_strdup_printf("/proc/%d/io", pid);
    launch->io_file = open(io_path, O_RDONLY | O_CLOEXEC);
    ProcessEvent event;
    if (!read_after_exec(pid, &event))
        return;
    g_autoptr(Description) description = proc_describe(event.process);
    /* The preload library's notes begin with the first program, which may have been replaced by now. */
    capture_of(launch)->type->drain(capture_of(launch)->source);
    if (capture_has_note_of(capture_of(launch), pid))
        return;
    gboolean described =
        description && description->program.arguments && g_bytes_get_size(description->program.arguments);
    event.type = EVENT_EXEC;
    event.group = LAUNCHED_GROUP;
    event.time_us = launch->stay->started_us;
    event.program = described ? description->program : *program;
    tracker_take(tracker_of(launch), &event);
    event.type = EVENT_ENVIRONMENT;
    event.environment = environment;
    event.identity = description ? &description->identity : NULL;
    tracker_take(tracker_of(launch), &event);
}

static gboolean exits_are_due(const Launch *launch)
{
    for (GList *item = launch->stay->processes.head; item; item = item->next) {
        if (((const Process *)item->data)->ending)
            return TRUE;
    }
    return FALSE;
}

/* Exits come some milliseconds late, and not in order. A sweep tells them from processes that live on. */
static int collect_with_events(Launch *launch)
{
    const Capture *capture = capture_of(launch);
    int wait_status = 0;
    TEMP_FAILURE_RETRY(waitpid(launch->pid, &wait_status, 0));
    roster_sweep(recorder_roster(launch->recorder));
    for (gint64 until_us = clock_boot_us() + patience_us;
         exits_are_due(launch) && clock_boot_us() < until_us;) {
        g_usleep(poll_us);
        capture->type->drain(capture->source);
    }
    return wait_status;
}

/* What the kernel tells a parent covers every descendant that was waited for. */
static int collect_by_hand(Launch *launch)
{
    ProcessEvent event;
    gboolean was_read = proc_read_usage(launch->pid, &event) == PROC_READ;
    capture_of(launch)->type->drain(capture_of(launch)->source);
    Usage all = USAGE_UNKNOWN;
    char io[512] = "";
    if (pread(launch->io_file, io, sizeof io - 1, 0) > 0)
        proc_add_io(&all, io);
    capture_discount_notes(capture_of(launch), &all);
    usage_advance(&launch->stay->meter.total, &all);

    struct rusage usage = {0};
    TEMP_FAILURE_RETRY(wait4(launch->pid, &event.wait_status, 0, &usage));
    peak_note_bytes(&launch->stay->peak, usage.ru_maxrss * 1024);
    launch->stay->gaps[GAP_MEMORY_ESTIMATED] = 1;
    event.type = EVENT_EXIT;
    event.group = LAUNCHED_GROUP;
    if (was_read)
        tracker_take(tracker_of(launch), &event);
    return event.wait_status;
}

void launch_abandon(Launch *launch)
{
    g_ptr_array_remove(recorder_roster(launch->recorder)->stays, launch->stay);
    tracker_drop(tracker_of(launch), launch->stay, FALSE);
    stay_free(launch->stay);
}

LaunchEnd launch_finish(Launch *launch)
{
    Roster *roster = recorder_roster(launch->recorder);
    Stay *stay = launch->stay;
    gint64 ended_us = clock_boot_us();
    int wait_status = capture_of(launch)->type->exact ? collect_with_events(launch) : collect_by_hand(launch);
    descriptor_clear(&launch->io_file);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    roster_sweep(roster);
    stay->gaps[GAP_PROCESSES_LEFT_RUNNING] = stay->meter.processes;
    stay->meter.total.cpu_us =
        known_max(stay->meter.total.cpu_us, children_cpu_us() - launch->earlier_cpu_us);
    recorder_halt(launch->recorder);
    recorder_await_survey(stay);
    stay->ended_us = ended_us;
    LaunchEnd end = {wait_status, stay_real_us(stay, ended_us), stay->oom_kills > 0};
    roster_close_stay(roster, stay);
    return end;
}
