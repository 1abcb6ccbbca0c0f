#include "recorder/stay.h"

#include "base/clock.h"
#include "recorder/observer.h"
#include "recorder/tasks.h"

static const GapText gap_causes[GAP_CAUSE_COUNT] = {
    [GAP_EVENTS_LOST] = {"events-lost",
                         "process events came faster than they could be read, so some runs are missing"},
    [GAP_AGENT_LATE] = {"agent-late", "the job began before the agent; processes that had ended by then, and "
                                      "the calls on files until then, are missing"},
    [GAP_AGENT_DOWN] = {"agent-down", "the agent was down for a time; processes that ended meanwhile, and "
                                      "the calls on files in that time, are missing"},
    [GAP_SHORT_PROCESSES_MISSED] =
        {"short-processes-missed",
         "recorded from /proc once a second, which misses short processes and how processes end"},
    [GAP_HOOKS_REFUSED] = {"hooks-refused"},
    [GAP_MEMORY_ESTIMATED] =
        {"memory-estimated",
         "no memory cgroup was read; memory is summed over processes, so shared pages count more than once"},
    [GAP_ARGUMENTS_CUT] = {"arguments-cut", "arguments or paths were too long to keep whole"},
    [GAP_ENVIRONMENT_CUT] = {"environment-cut", "environments were too large to keep whole"},
    [GAP_ENVIRONMENTS_NOT_KEPT] = {"environments-not-kept",
                                   "the environments of some first runs were not kept"},
    [GAP_EXECUTABLES_MERGED] = {"executables-merged",
                                "too many executables; the later runs are totalled as " OTHER_EXECUTABLES},
    [GAP_STEPS_NOT_SAMPLED] = {"steps-not-sampled",
                               "too many steps; the later ones have no samples of their own"},
    [GAP_TASKS_NOT_SAMPLED] = {"tasks-not-sampled",
                               "too many tasks; the later ones have no samples of their own"},
    [GAP_TASKS_UNKNOWN] =
        {"tasks-unknown",
         "the task of some processes could not be told, so they count in their step's samples alone"},
    [GAP_JOB_UNNAMED] =
        {"job-unnamed",
         "the scheduler's id could not be found, so the job is named for its cgroup or its launcher"},
    [GAP_PROCESSES_LEFT_RUNNING] =
        {"processes-left-running",
         "processes outlived the command or the job, and were not followed further"},
    [GAP_PROCESSES_UNREAD] = {"processes-unread",
                              "some processes on the node could not be read for a time, so "
                              "programs and sums over processes may be missing"},
    [GAP_LIBRARIES_MISSED] =
        {"libraries-missed",
         "programs ran while files were not watched, so libraries and packages may be missing"},
    [GAP_SOFTWARE_UNREAD] =
        {"software-unread",
         "files were gone, unreadable or slow, so some build ids, packages or links are missing"},
    [GAP_SOFTWARE_CUT] = {"software-cut",
                          "too many libraries, modules, scripts, packages or links to keep them all"},
};

static const char missed_with_preload[] =
    "recorded from /proc and the preload library, which miss some short programs that are static or lack "
    "LD_PRELOAD, who sent a signal, and what a killed process used in its last second";

typedef struct {
    const GapText *text;
    gint64 count;
} OtherGap;

static void step_free(void *data)
{
    Step *step = data;
    meter_clear(&step->meter);
    g_ptr_array_unref(step->tasks);
    g_free(step->name);
    g_free(step);
}

static void executable_free(void *data)
{
    record_unref(((Executable *)data)->totals);
    g_free(data);
}

Stay *stay_new(Host *host, const char *cluster, const JobPlace *place, gint64 started_us)
{
    Stay *stay = g_new0(Stay, 1);
    stay->host = host;
    stay->clock_offset_us = g_get_real_time() - clock_boot_us();
    stay->head = record_new(RECORD_NODE_TOTALS);
    stay->head->cluster = g_strdup(cluster);
    stay->head->job = g_strdup(place->job);
    stay->head->node = g_strdup(place->node ? place->node : host->node);
    stay->head->first_seen_us = stay_real_us(stay, started_us);
    stay->provisional = place->provisional;
    stay->started_us = stay->nameless_since_us = started_us;
    stay->next_early_sample_us = started_us + SECOND_US;
    stay->uid = place->uid;
    stay->lent_account = place->lent_account;
    stay->owner_is_certain = place->job_path && place->uid != UNKNOWN;
    meter_init(&stay->meter, place->job_path);
    peak_init(&stay->peak);
    stay->steps = g_ptr_array_new_with_free_func(step_free);
    stay->executables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, executable_free);
    stay->survey = host->desk ? survey_new(host->desk) : NULL;
    stay->other_gaps = g_array_new(FALSE, FALSE, sizeof(OtherGap));
    stay->outbox = record_batch_new();
    return stay;
}

void stay_free(Stay *stay)
{
    observers_forget(stay);
    g_array_unref(stay->other_gaps);
    record_unref(stay->head);
    g_free(stay->directory);
    meter_clear(&stay->meter);
    g_ptr_array_unref(stay->steps);
    g_hash_table_unref(stay->executables);
    shortlist_clear(&stay->shortlist);
    g_clear_pointer(&stay->survey, survey_free);
    g_ptr_array_unref(stay->outbox);
    g_free(stay);
}

Step *stay_step(Stay *stay, const char *name, const char *path, gint64 now_us)
{
    for (guint i = 0; i < stay->steps->len; i++) {
        Step *step = stay->steps->pdata[i];
        if (!step->ended_us && g_strcmp0(step->name, name) == 0)
            return step;
    }
    Step *step = g_new0(Step, 1);
    step->name = g_strdup(name);
    step->started_us = now_us;
    step->tasks = tasks_new();
    meter_init(&step->meter, path);
    g_ptr_array_add(stay->steps, step);
    return step;
}

Executable *stay_executable(Stay *stay, const char *path)
{
    Executable *executable = g_hash_table_lookup(stay->executables, path);
    if (executable)
        return executable;
    if (g_hash_table_size(stay->executables) >= MOST_EXECUTABLES && !g_str_equal(path, OTHER_EXECUTABLES)) {
        stay->gaps[GAP_EXECUTABLES_MERGED]++;
        return stay_executable(stay, OTHER_EXECUTABLES);
    }
    ExecutableRecord *totals = record_new(RECORD_EXECUTABLE);
    totals->run = stay->host->run;
    totals->path = g_strdup(path);
    totals->runs = 0;
    totals->failures = stay->host->capture.sees_all ? 0 : UNKNOWN;
    executable = g_new(Executable, 1);
    *executable = (Executable){totals, TRUE};
    if (stay->survey && !g_str_equal(path, OTHER_EXECUTABLES)) {
        executable->surveyed = survey_add(stay->survey, path);
        executable->is_linker = link_is_linker(path);
    }
    g_hash_table_insert(stay->executables, totals->path, executable);
    return executable;
}

/* Root's helpers can run in a job before any of its owner's programs do. */
void stay_note_owner(Stay *stay, gint64 uid)
{
    if (stay->uid <= 0 && !stay->owner_is_certain)
        stay->uid = known_max(stay->uid, uid);
}

gboolean stay_has_owner(const Stay *stay, gint64 uid)
{
    return uid == stay->uid && (uid > 0 || stay->owner_is_certain || !stay->scheduler);
}

void stay_queue(Stay *stay, void *record)
{
    stay->outbox_bytes += record_size(record);
    g_ptr_array_add(stay->outbox, record);
}

void stay_report_gap(Stay *stay, const GapText *text, gint64 count)
{
    guint i = 0;
    while (i < stay->other_gaps->len && g_array_index(stay->other_gaps, OtherGap, i).text != text)
        i++;
    if (i == stay->other_gaps->len)
        g_array_append_vals(stay->other_gaps, &(OtherGap){text}, 1);
    OtherGap *sent = &g_array_index(stay->other_gaps, OtherGap, i);
    if (sent->count == count)
        return;
    GapRecord *gap = record_new(RECORD_GAP);
    gap->run = stay->host->run;
    gap->cause = g_strdup(text->code);
    gap->detail = g_strdup(text->detail);
    gap->count = sent->count = count;
    stay_queue(stay, gap);
}

SampleRecord *stay_queue_sample(Stay *stay, gint64 time_us)
{
    SampleRecord *sample = record_new(RECORD_SAMPLE);
    sample->head.time_us = stay_real_us(stay, time_us);
    stay_queue(stay, sample);
    return sample;
}

void stay_begin_series(Stay *stay, const SampleRecord *first, gint64 time_us)
{
    SampleRecord *start = stay_queue_sample(stay, time_us);
    start->head.time_us = MIN(start->head.time_us, first->head.time_us - 1);
    start->step = g_strdup(first->step);
    start->task = first->task;
    start->source = first->source;
    start->subject = g_strdup(first->subject);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_info[metric].counter && first->values[metric] != UNKNOWN)
            start->values[metric] = 0;
    }
}

static char *describe_gap(const Stay *stay, GapCause cause)
{
    const Capture *capture = &stay->host->capture;
    if (cause == GAP_SHORT_PROCESSES_MISSED && capture->type->exact)
        return g_strdup("a hook on processes is missing, so short ones or a part of their use can be missed");
    if (cause == GAP_SHORT_PROCESSES_MISSED)
        return g_strjoin("; ", stay->preloaded ? missed_with_preload : gap_causes[cause].detail,
                         capture->passed_over, NULL);
    return g_strdup(cause == GAP_HOOKS_REFUSED ? capture->lack : gap_causes[cause].detail);
}

void stay_note_preloaded(Stay *stay)
{
    if (!stay->preloaded)
        stay->gaps_sent[GAP_SHORT_PROCESSES_MISSED] = 0;
    stay->preloaded = TRUE;
}

static void queue_gaps(Stay *stay)
{
    for (GapCause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        if (stay->gaps[cause] == stay->gaps_sent[cause])
            continue;
        GapRecord *gap = record_new(RECORD_GAP);
        gap->run = stay->host->run;
        gap->cause = g_strdup(gap_causes[cause].code);
        gap->detail = describe_gap(stay, cause);
        gap->count = stay->gaps_sent[cause] = stay->gaps[cause];
        stay_queue(stay, gap);
    }
}

/* Each record gets a later time than the one before, since a process can be in the outbox twice. */
RecordBatch *stay_send(Stay *stay, gint64 now_us)
{
    queue_gaps(stay);
    for (guint i = 0; i < stay->outbox->len; i++) {
        Record *record = stay->outbox->pdata[i];
        record->cluster = g_strdup(stay->head->cluster);
        record->job = g_strdup(stay->head->job);
        record->node = g_strdup(stay->head->node);
        record->first_seen_us = stay->head->first_seen_us;
        if (record->time_us == UNKNOWN)
            record->time_us = stay->stamped_us = MAX(stay->stamped_us + 1, stay_real_us(stay, now_us));
        if (record->kind == RECORD_NODE_TOTALS && stay->scheduler && stay->scheduler->type->note_totals)
            stay->scheduler->type->note_totals(stay->scheduler->self, (const void *)record);
    }
    stay->host->output.offer(stay->host->output.context, stay->outbox);
    RecordBatch *sent = stay->outbox;
    stay->outbox = record_batch_new();
    stay->outbox_bytes = 0;
    return sent;
}
