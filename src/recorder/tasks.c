#include "recorder/tasks.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"
#include "capture/proc_reader.h"

/* The kernel counts CPU time in ticks, so samples that are closer than this would give wild rates. */
static const gint64 closest_samples_us = 500 * MILLISECOND_US;

static void task_free(void *data)
{
    meter_clear(&((Task *)data)->meter);
    g_free(data);
}

GPtrArray *tasks_new(void)
{
    return g_ptr_array_new_with_free_func(task_free);
}

Task *tasks_find(const Step *step, gint64 number)
{
    for (guint i = 0; i < step->tasks->len; i++) {
        Task *task = step->tasks->pdata[i];
        if (task->number == number)
            return task;
    }
    return NULL;
}

static Task *add(Step *step, gint64 number)
{
    Task *task = g_new0(Task, 1);
    task->number = number;
    meter_init(&task->meter, NULL);
    g_ptr_array_add(step->tasks, task);
    return task;
}

static Task *begin(const Process *first, gint64 number)
{
    Stay *stay = first->stay;
    Task *task = add(first->step, number);
    task->started_us = MAX(first->span.started_us, first->step->started_us);
    task->meter.sampled = first->step->was_found && first->span.started_us < first->step->started_us;
    stay->sampled_tasks += number != UNKNOWN;
    return task;
}

static void join(Process *process, gint64 number)
{
    Step *step = process->step;
    Task *task = tasks_find(step, number);
    if (!task && process->stay->sampled_tasks >= MOST_SAMPLED_TASKS && !step->has_one_task) {
        number = UNKNOWN;
        task = tasks_find(step, number);
        process->stay->gaps[GAP_TASKS_NOT_SAMPLED]++;
    }
    process_set_task(process, task ? task : begin(process, number));
}

void tasks_inherit(Process *process, const Process *parent)
{
    process->born_in_step = parent && parent->step == process->step;
    if (process->born_in_step && parent->task)
        process_set_task(process, parent->task);
    else if (process->step->has_one_task)
        join(process, 0);
}

static Task *find_by_cgroup(const Step *step, const JobPlace *place)
{
    for (guint i = 0; place->task_cgroup && i < step->tasks->len; i++) {
        Task *task = step->tasks->pdata[i];
        if (task->meter.path && g_str_equal(strrchr(task->meter.path, '/') + 1, place->task_cgroup))
            return task;
    }
    return NULL;
}

/* Cgroups that an earlier stay has left behind would bring its counts along. */
void tasks_note_cgroup(const Process *process, const JobPlace *place)
{
    Task *task = process->task;
    if (process->schedulers_own || process->step->meter.foreign_cpu_us)
        return;
    if (task && !task->meter.path && task->number != UNKNOWN && place->task_cgroup &&
        !find_by_cgroup(process->step, place))
        task->meter.path = g_build_filename(process->step->meter.path, place->task_cgroup, NULL);
}

/* Leaves the place empty unless the process is in its step in the hierarchy that counts CPU time. */
static void locate(const Process *process, const char *cgroups, JobPlace *place)
{
    const Stay *stay = process->stay;
    g_autofree char *path = cgroup_path_in(cgroups, stay->mounts.unified ? CGROUP_UNIFIED : CGROUP_CPUACCT);
    if (path && !stay_is_by_descent(stay) &&
        stay->scheduler->type->locate(stay->scheduler->self, path, place) &&
        g_strcmp0(place->step_path, process->step->meter.path) != 0)
        job_place_clear(place);
}

static gint64 number_of(const Process *process, const JobPlace *place, GBytes *environment)
{
    const Task *neighbour = find_by_cgroup(process->step, place);
    gint64 number = place->task_cgroup ? place->task : UNKNOWN;
    if (neighbour)
        return neighbour->number;
    if (number == UNKNOWN &&
        !text_to_integer(list_lookup(environment, process->step->task_variable), &number))
        return UNKNOWN;
    return number >= 0 && number <= G_MAXINT32 ? number : UNKNOWN;
}

void tasks_place(Process *process, const char *cgroups, GBytes *environment)
{
    if (!process->step->task_variable || process->schedulers_own || (process->task && process->parent))
        return;
    g_auto(JobPlace) place = {0};
    locate(process, cgroups, &place);
    gint64 number = process->task ? UNKNOWN : number_of(process, &place, environment);
    if (number != UNKNOWN)
        join(process, number);
    tasks_note_cgroup(process, &place);
}

void tasks_look_up(Process *process)
{
    if (process->task || process->task_sought || !process->step->task_variable)
        return;
    process->task_sought = TRUE;
    g_autoptr(Description) description = proc_describe(process->id);
    if (description)
        tasks_place(process, description->cgroups, description->environment);
}

static gboolean is_due(const Task *task, gboolean all)
{
    if (task->number == UNKNOWN)
        return FALSE;
    return task->meter.processes ? all || !task->sampled_us : task->changed;
}

/* On v1, the task's cgroups can have another name in each hierarchy. */
static void read_cgroup(const Stay *stay, Task *task)
{
    if (stay->mounts.unified)
        meter_read(&task->meter, &stay->mounts);
    else
        meter_read_cpu(&task->meter, &stay->mounts);
}

/* Where processes go unseen, only the cgroup has their CPU time, and it may be gone by the next sample. */
void tasks_read_cgroups(Stay *stay, gboolean all)
{
    gboolean unseen = stay->incomplete || !stay->host->capture.sees_all;
    for (guint i = 0; i < stay->steps->len; i++) {
        const Step *step = stay->steps->pdata[i];
        for (guint j = 0; j < step->tasks->len; j++) {
            Task *task = step->tasks->pdata[j];
            if (is_due(task, all))
                read_cgroup(stay, task);
            else if (unseen && task->meter.processes)
                meter_read_cpu(&task->meter, &stay->mounts);
        }
    }
}

void tasks_read_ending(const Stay *stay, const Step *step, const JobPlace *place)
{
    Task *task = find_by_cgroup(step, place);
    if (task)
        read_cgroup(stay, task);
}

void tasks_prepare_sweep(const Step *step)
{
    for (guint i = 0; i < step->tasks->len; i++)
        meter_prepare_sweep(&((Task *)step->tasks->pdata[i])->meter);
}

void tasks_settle(const Step *step, gboolean reconcile)
{
    for (guint i = 0; i < step->tasks->len; i++) {
        Task *task = step->tasks->pdata[i];
        if (reconcile)
            meter_reconcile(&task->meter);
        meter_settle(&task->meter, TRUE);
    }
}

static void sample_task(Stay *stay, const Step *step, Task *task, gint64 time_us)
{
    task->sampled_us = MAX(time_us, MAX(task->started_us, task->sampled_us) + 1);
    SampleRecord *sample = stay_queue_sample(stay, task->sampled_us);
    sample->step = g_strdup(step->name);
    sample->task = task->number;
    meter_sample(&task->meter, sample);
    if (!task->meter.sampled)
        stay_begin_series(stay, sample, task->started_us);
    task->meter.sampled = TRUE;
    task->changed = FALSE;
}

/* An exit can be heard of after a sample that is later than it. */
static gint64 end_of(const Step *step, const Task *task, gint64 now_us)
{
    gint64 ended_us = step->ended_us ? MIN(task->ended_us, step->ended_us) : task->ended_us;
    return task->sampled_us ? MAX(ended_us, MIN(task->sampled_us + closest_samples_us, now_us)) : ended_us;
}

void tasks_queue_samples(Stay *stay, const Step *step, gboolean all, gint64 now_us)
{
    for (guint i = 0; i < step->tasks->len; i++) {
        Task *task = step->tasks->pdata[i];
        if (!is_due(task, all))
            continue;
        if (!task->meter.processes) {
            meter_prepare_sweep(&task->meter);
            sample_task(stay, step, task, end_of(step, task, now_us));
        } else if (now_us - MAX(task->started_us, task->sampled_us) >= closest_samples_us) {
            sample_task(stay, step, task, now_us);
        }
    }
}

json_t *tasks_to_json(const Step *step)
{
    json_t *saved = json_array();
    for (guint i = 0; i < step->tasks->len; i++) {
        Task *task = step->tasks->pdata[i];
        json_t *one = json_pack("{s[IIIIbb]}", "task", task->number, task->started_us, task->ended_us,
                                task->sampled_us, task->changed, task->meter.sampled);
        meter_save(&task->meter, one);
        json_array_append_new(saved, one);
    }
    return saved;
}

void tasks_resume(Step *step, const json_t *saved)
{
    for (gsize i = 0; i < json_array_size(saved); i++) {
        const json_t *one = json_array_get(saved, i);
        Task *task = add(step, UNKNOWN);
        task->meter.path = json_dup_text(one, "path");
        meter_resume(&task->meter, one);
        json_unpack(json_object_get(one, "task"), "[IIIIbb]", &task->number, &task->started_us,
                    &task->ended_us, &task->sampled_us, &task->changed, &task->meter.sampled);
    }
}
