#include "recorder/slot.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "capture/proc_reader.h"

/* For how long after a program's start its launcher may yet move it. */
static const gint64 moving_us = MINUTE_US;

static CgroupHierarchy hierarchy_of(const Stay *stay)
{
    return stay->mounts.unified ? CGROUP_UNIFIED : CGROUP_MEMORY;
}

static const Descent *descent_of(const Stay *stay)
{
    return stay->scheduler->type->descent;
}

static void enter(Stay *stay, const Launcher *launcher)
{
    stay->directory = g_strconcat(cgroup_mount(hierarchy_of(stay)), stay->meter.path, NULL);
    if (!descent_of(stay)->reuses_cgroups)
        return;
    stay->slot_holder = launcher->pid;
    stay->peak.watermark_bytes = cgroup_counters_read(&stay->mounts, stay->meter.path).watermark_bytes;
}

void slot_prepare(Stay *stay, const Launcher *launcher)
{
    stay->mounts = cgroup_mounts_for(cgroup_is_unified() ? CGROUP_UNIFIED : CGROUP_MEMORY);
    if (stay->meter.path)
        enter(stay, launcher);
}

/* The news of a launcher's end can come after the next job's start. */
gboolean slot_is_held(const Stay *stay)
{
    return !stay->slot_holder || kill(stay->slot_holder, 0) == 0;
}

/* From here on, the cgroup's CPU time goes on from what the job's processes have used so far. */
static void discount(Stay *stay)
{
    Meter *meter = &stay->meter;
    meter_discount_cgroup(meter, &stay->mounts);
    meter->foreign_cpu_us -= MAX(meter->seen.cpu_us, 0) + MAX(meter->earlier.cpu_us, 0);
    stay->foreign_oom_kills = MAX(cgroup_counters_read(&stay->mounts, meter->path).oom_kills, 0);
    for (GList *item = stay->processes.head; item; item = item->next) {
        Process *process = item->data;
        process->outside_cpu_us = MAX(process->counted.cpu_us, 0);
    }
}

/* Below systemd's manager for a user, that user names the cgroups. */
static void try_cgroup(Stay *stay, const Launcher *launcher, const char *path)
{
    if (strstr(path, "/user@") ||
        !(stay->meter.path = descent_of(stay)->find_cgroup(stay->scheduler->self, launcher, path)))
        return;
    enter(stay, launcher);
    if (descent_of(stay)->reuses_cgroups)
        discount(stay);
    if (meter_read(&stay->meter, &stay->mounts))
        peak_note_reading(&stay->peak, &stay->meter.reading, clock_boot_us());
}

static char *read_path(const Process *process)
{
    g_autofree char *cgroups = proc_read_cgroups(process->id);
    return cgroup_path_in(cgroups, hierarchy_of(process->stay));
}

static gboolean is_inside(const Stay *stay, const char *path)
{
    if (!stay->meter.path || !g_str_has_prefix(path, stay->meter.path))
        return FALSE;
    char next = path[strlen(stay->meter.path)];
    return next == '\0' || next == '/';
}

void slot_place(Process *process, const Launcher *launcher, gint64 since_us)
{
    Stay *stay = process->stay;
    g_autofree char *path = descent_of(stay)->find_cgroup ? read_path(process) : NULL;
    if (!path)
        return;
    process->cgroup_sought = TRUE;
    if (!stay->meter.path && !process->parent && !process->schedulers_own)
        try_cgroup(stay, launcher, path);
    process->inside_us = is_inside(stay, path) ? since_us : 0;
}

void slot_seek(Stay *stay, const Step *step, const Launcher *launcher)
{
    gint64 now_us = clock_boot_us();
    for (GList *item = stay->processes.head; item && !stay->meter.path; item = item->next) {
        Process *process = item->data;
        if (process->step == step && !process->parent && !process->claimed &&
            (!process->cgroup_sought || now_us - process->span.started_us < moving_us))
            slot_place(process, launcher, now_us);
    }
}

static void add_outside(Meter *meter, Process *process)
{
    meter->outside_anonymous_bytes += process->swept_anonymous_bytes;
    meter->outside_shared_bytes += process->swept_shared_bytes;
    meter->foreign_cpu_us -= MAX(process->counted.cpu_us - process->outside_cpu_us, 0);
    process->outside_cpu_us = MAX(process->counted.cpu_us, 0);
}

void slot_add_outside(Stay *stay)
{
    Meter *meter = &stay->meter;
    for (GList *item = stay->processes.head; item && meter->path; item = item->next) {
        Process *process = item->data;
        g_autofree char *path = process->inside_us || process->claimed ? NULL : read_path(process);
        if (path && is_inside(stay, path))
            process->inside_us = clock_boot_us();
        else if (path)
            add_outside(meter, process);
    }
    gint64 outside_bytes = meter->outside_anonymous_bytes + meter->outside_shared_bytes;
    if (outside_bytes)
        peak_note_bytes(
            &stay->peak,
            known_sum(known_sum(meter->reading.anonymous_bytes, meter->reading.shared_bytes), outside_bytes));
}
