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

static Task *join(Process *process, gint64 number)
{
    Step *step = process->step;
    Task *task = tasks_find(step, number);
    if (!task && process->stay->sampled_tasks >= MOST_SAMPLED_TASKS && !step->has_one_task) {
        task = tasks_find(step, number = UNKNOWN);
        process->stay->gaps[GAP_TASKS_NOT_SAMPLED] += !process->task;
    }
    process_set_task(process, task ? task : begin(process, number));
    return process->task;
}

void tasks_inherit(Process *process, const Process *parent)
{
    if (parent && parent->step == process->step && parent->task)
        process_set_task(process, parent->task);
    else if (process->step->has_one_task)
        join(process, 0);
}

static gboolean place_by_cgroup(Process *process, const char *path)
{
    const Scheduler *scheduler = process->stay->scheduler;
    const Step *step = process->step;
    g_auto(JobPlace) place = {0};
    if (!scheduler->type->locate(scheduler->self, path, &place) || !place.task_cgroup ||
        g_strcmp0(place.step, step->name) != 0)
        return FALSE;
    Task *task = join(process, step->has_one_task ? 0 : place.task);
    if (!task->meter.path && task->number != UNKNOWN)
        task->meter.path = g_build_filename(step->meter.path, place.task_cgroup, NULL);
    return TRUE;
}

void tasks_place_by_cgroups(Process *process, const char *cgroups)
{
    if (!cgroups || !process->step->task_variable)
        return;
    g_auto(GStrv) lines = g_strsplit(cgroups, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *path = strchr(*line, '/');
        if (path && place_by_cgroup(process, path))
            return;
    }
}

void tasks_place_by_environment(Process *process, GBytes *environment)
{
    const char *variable = process->task || process->schedulers_own ? NULL : process->step->task_variable;
    gint64 number;
    if (variable && text_to_integer(list_lookup(environment, variable), &number) && number >= 0 &&
        number <= G_MAXINT32)
        join(process, number);
}

void tasks_look_up(Process *process)
{
    if (process->task || process->task_sought || !process->step->task_variable)
        return;
    process->task_sought = TRUE;
    g_autoptr(Description) description = proc_describe(process->id);
    if (!description)
        return;
    tasks_place_by_cgroups(process, description->cgroups);
    tasks_place_by_environment(process, description->environment);
}

static gboolean is_due(const Task *task, gboolean all)
{
    if (task->number == UNKNOWN)
        return FALSE;
    return task->meter.processes ? all || !task->sampled_us : task->changed;
}

/* Where processes go unseen, only the cgroup has their CPU time, and it may be gone by the next sample. */
void tasks_read_cgroups(Stay *stay, gboolean all)
{
    gboolean unseen = stay->incomplete || !stay->host->capture.type->exact;
    for (guint i = 0; i < stay->steps->len; i++) {
        const Step *step = stay->steps->pdata[i];
for (guint j = 0; j < step->tasks->len; j++) {
 Task *task = step->tasks->pdata[j];
            if (is_due(task, all))
                meter_read(&task->meter, &stay->mounts);
            else if (unseen && task->meter.processes)
                meter_read_cpu(&task->meter, &stay->mounts);
        }
    }
}

void tasks_read_ending(const Stay *stay, const Step *step, const JobPlace *place)
{
    Task *task = place->task_cgroup ? tasks_find(step, place->task) : NULL;
    if (task)
        meter_read(&task->meter, &stay->mounts);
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
        json_unpack(json_object_get(one, "task"), "[IIIIbb]", &task->number, &task->started_us, &task->ended_us, &task->sampled_us,
                    &task->changed, &task->meter.sampled);
    }
}
