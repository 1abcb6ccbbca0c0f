#include "recorder/checkpoint.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "record/schema.h"
#include "record/wire.h"
#include "recorder/report.h"
#include "recorder/tasks.h"

enum {
    CHECKPOINT_VERSION = 1
};

#define ENDED ".ended"

/* An array, because a node has many and they are written often. */
#define PROCESS_FORMAT "[IIiIIIbb" USAGE_FORMAT USAGE_FORMAT FOUR_FORMAT "I]"
#define NO_TASK G_GINT64_CONSTANT(-1)

static char *path_of(const char *directory, const Stay *stay)
{
    return g_strdup_printf("%s/%" G_GINT64_FORMAT "-%" G_GINT64_MODIFIER "x.json", directory,
                           stay->head->first_seen_us, stay->group);
}

static json_t *process_to_json(const Process *process)
{
    const Run *run = &process->run;
    return json_pack(PROCESS_FORMAT, process->id, process->image, process->parent_pid, run->number,
                     run->parent_number, run->started_us, run->forked, run->sent,
                     USAGE_VALUES(, process->counted), USAGE_VALUES(, run->usage),
                     FOUR_VALUES(, process->delays.counts), process->task ? process->task->number : NO_TASK);
}

static void resume_process(json_t *saved, Tracker *tracker, Stay *stay, Step *step)
{
    ProcessId id = (ProcessId)json_integer_value(json_array_get(saved, 0));
    Process *process = tracker_add(tracker, id, stay, step, process_id_start_us(id));
    Run *run = &process->run;
    gint64 task = NO_TASK;
    json_unpack(saved, PROCESS_FORMAT, &id, &process->image, &process->parent_pid, &run->number,
                &run->parent_number, &run->started_us, &run->forked, &run->sent,
                USAGE_VALUES(&, process->counted), USAGE_VALUES(&, run->usage),
                FOUR_VALUES(&, process->delays.counts), &task);
    process->resumed = TRUE;
    process->outside_cpu_us = MAX(process->counted.cpu_us, 0);
    process_set_task(process, tasks_find(step, task));
}

static json_t *steps_to_json(const Stay *stay)
{
    json_t *steps = json_array();
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stay->steps->len; i++) {
        const Step *step = stay->steps->pdata[i];
        json_t *saved = json_pack("{sbs[]}", "has_run", step->has_run, "processes");
        json_put_text(saved, "name", step->name);
        json_put_number(saved, "scheduler_cpu_us", step->scheduler_cpu_us);
        meter_save(&step->meter, saved);
        json_object_set_new(saved, "tasks", tasks_to_json(step));
        g_hash_table_insert(members, (void *)step, json_object_get(saved, "processes"));
        json_array_append_new(steps, saved);
    }
    for (GList *item = stay->processes.head; item; item = item->next) {
        const Process *process = item->data;
        if (!process->schedulers_own)
            json_array_append_new(g_hash_table_lookup(members, process->step), process_to_json(process));
    }
    return steps;
}

static void resume_step(const json_t *saved, Tracker *tracker, Stay *stay)
{
    g_autofree char *name = json_dup_text(saved, "name");
    g_autofree char *path = json_dup_text(saved, "path");
    Step *step = stay_step(stay, name, path, stay->started_us);
    step->has_run = step->has_begun = json_is_true(json_object_get(saved, "has_run"));
    step->scheduler_cpu_us = MAX(json_get_number(saved, "scheduler_cpu_us"), 0);
    meter_resume(&step->meter, saved);
    tasks_resume(step, json_object_get(saved, "tasks"));
    const json_t *processes = json_object_get(saved, "processes");
    for (gsize i = 0; i < json_array_size(processes); i++)
        resume_process(json_array_get(processes, i), tracker, stay, step);
}

static json_t *lineages_to_json(const Tracker *tracker, const Stay *stay)
{
    json_t *lineages = json_array();
    g_autoptr(GList) memberships =
        stay_is_by_descent(stay) ? g_hash_table_get_values(tracker->memberships) : NULL;
    for (GList *item = memberships; item; item = item->next) {
        const Membership *membership = item->data;
        if (membership->stay == stay)
            json_array_append_new(lineages, json_integer((json_int_t)membership->group));
    }
    return lineages;
}

gboolean checkpoint_write(const char *directory, const Tracker *tracker, const Stay *stay, GError **error)
{
    g_autoptr(json_t) saved = json_object();
    json_put_number(saved, "version", CHECKPOINT_VERSION);
    json_put_text(saved, "boot", stay->host->boot_id);
    json_put_number(saved, "group", (gint64)stay->group);
    json_put_text(saved, "cluster", stay->head->cluster);
    json_put_text(saved, "job", stay->head->job);
    json_put_text(saved, "node", stay->head->node);
    json_put_number(saved, "uid", stay->uid);
    json_put_number(saved, "lent_account", stay->lent_account);
    json_put_number(saved, "started_us", stay->started_us);
    json_put_number(saved, "saved_us", clock_boot_us());
    json_put_number(saved, "clock_offset_us", stay->clock_offset_us);
    json_put_number(saved, "last_number", stay->last_number);
    json_put_number(saved, "sampled_steps", stay->sampled_steps);
    json_put_number(saved, "sampled_tasks", stay->sampled_tasks);
    json_put_number(saved, "oom_kills", known_sum(stay->earlier_oom_kills, report_oom_kills(stay)));
    json_put_number(saved, "read_bytes", stay->sampled_file_bytes.read);
    json_put_number(saved, "write_bytes", stay->sampled_file_bytes.written);
    json_put_number(saved, "foreign_oom_kills", stay->foreign_oom_kills);
    json_object_set_new(saved, "lineages", lineages_to_json(tracker, stay));
    meter_save(&stay->meter, saved);
    json_object_set_new(saved, "steps", steps_to_json(stay));

    g_autofree char *text = json_dumps(saved, JSON_COMPACT);
    g_autofree char *path = path_of(directory, stay);
    return file_replace(path, text, strlen(text), FILE_ATOMIC, error);
}

void checkpoint_close(const char *directory, const Stay *stay, const RecordBatch *last_report)
{
    g_autofree char *path = path_of(directory, stay);
    g_autofree char *ended = g_strconcat(path, ENDED, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < last_report->len; i++) {
        const Record *record = last_report->pdata[i];
        if (record_schema(record->kind)->worth == WORTH_ESSENTIAL)
            wire_encode(record, lines);
    }
    if (file_replace(ended, lines->str, lines->len, FILE_ATOMIC, NULL))
        unlink(path);
}

void checkpoints_expire(const char *directory, gint64 age_us)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (g_str_has_suffix(name, ENDED) && stat(path, &status) == 0 &&
            ABS(g_get_real_time() - status.st_mtime * SECOND_US) >= age_us)
            unlink(path);
    }
}

static void offer_again(const char *path, RecordOutput output)
{
    g_autoptr(GBytes) lines = file_read(AT_FDCWD, path, 64 * MIB);
    g_autoptr(RecordBatch) batch = record_batch_new();
    if (lines)
        wire_decode_lines(g_bytes_get_data(lines, NULL), g_bytes_get_size(lines), batch, NULL);
    output.offer(output.context, batch);
}

/* Times and counts that could not be added to are damage. */
static gboolean has_room_for_sums(json_t *saved)
{
    const char *key;
    json_t *value;
    json_object_foreach(saved, key, value)
    {
        json_int_t number = json_integer_value(value);
        gboolean is_summed = g_str_has_suffix(key, "_us") || g_str_has_suffix(key, "_number") ||
                             g_str_has_suffix(key, "_kills");
        if ((is_summed && (number > G_MAXINT64 / 8 || number < -G_MAXINT64 / 8)) || !has_room_for_sums(value))
            return FALSE;
    }
    for (gsize i = 0; i < json_array_size(saved); i++) {
        if (!has_room_for_sums(json_array_get(saved, i)))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_whole(json_t *saved)
{
    json_int_t number;
    const char *text;
    return json_get_number(saved, "version") == CHECKPOINT_VERSION && has_room_for_sums(saved) &&
           json_unpack(saved, "{sssssssssIsIsIsIsIsIsI}", "boot", &text, "cluster", &text, "job", &text,
                       "node", &text, "group", &number, "started_us", &number, "saved_us", &number,
                       "clock_offset_us", &number, "last_number", &number, "sampled_steps", &number,
                       "oom_kills", &number) == 0;
}

GPtrArray *checkpoints_load(const char *directory, RecordOutput output)
{
    GPtrArray *checkpoints = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_str_has_suffix(name, ENDED)) {
            offer_again(path, output);
            continue;
        }
        g_autofree char *ended = g_strconcat(path, ENDED, NULL);
        gboolean obsolete = !g_str_has_suffix(name, ".json") || g_file_test(ended, G_FILE_TEST_EXISTS);
        g_autoptr(json_t) saved = obsolete ? NULL : json_load_file(path, 0, NULL);
        if (saved && is_whole(saved)) {
            g_ptr_array_add(checkpoints, g_steal_pointer(&saved));
            continue;
        }
        if (!obsolete)
            log_line("removing the damaged checkpoint %s; its job's end on this node will be missing", path);
        unlink(path);
    }
    return checkpoints;
}

static void resume_identity(const json_t *saved, Stay *stay)
{
    g_free(stay->head->job);
    stay->head->job = json_dup_text(saved, "job");
    stay->provisional = FALSE;
    stay->group = (GroupId)json_get_number(saved, "group");
    stay->uid = json_get_number(saved, "uid");
    stay->lent_account = json_get_number(saved, "lent_account") == TRUE;
    stay->clock_offset_us = json_get_number(saved, "clock_offset_us");
    stay->started_us = json_get_number(saved, "started_us");
    stay->head->first_seen_us = stay_real_us(stay, stay->started_us);
    stay->gaps[GAP_AGENT_DOWN] = 1;
}

static void resume(const json_t *saved, Tracker *tracker, Stay *stay)
{
    resume_identity(saved, stay);
    stay->last_number = json_get_number(saved, "last_number");
    stay->sampled_steps = (int)json_get_number(saved, "sampled_steps");
    stay->sampled_tasks = (int)MAX(json_get_number(saved, "sampled_tasks"), 0);
    stay->earlier_oom_kills = json_get_number(saved, "oom_kills");
    stay->earlier_file_bytes.read = MAX(json_get_number(saved, "read_bytes"), 0);
    stay->earlier_file_bytes.written = MAX(json_get_number(saved, "write_bytes"), 0);
    stay->sampled_file_bytes = stay->earlier_file_bytes;
    stay->foreign_oom_kills = MAX(json_get_number(saved, "foreign_oom_kills"), 0);
    meter_resume(&stay->meter, saved);
    if (!stay->meter.path)
        stay->meter.path = json_dup_text(saved, "path");
    const json_t *steps = json_object_get(saved, "steps");
    for (gsize i = 0; i < json_array_size(steps); i++)
        resume_step(json_array_get(steps, i), tracker, stay);
}

static gboolean is_of_stay(const json_t *saved, const Stay *stay)
{
    const json_t *lineages = json_object_get(saved, "lineages");
    for (gsize i = 0; i < json_array_size(lineages); i++) {
        if ((GroupId)json_integer_value(json_array_get(lineages, i)) == stay->group)
            return TRUE;
    }
    g_autofree char *path = json_dup_text(saved, "path");
    return (GroupId)json_get_number(saved, "group") == stay->group && g_strcmp0(path, stay->meter.path) == 0;
}

gboolean checkpoints_resume(GPtrArray *checkpoints, Tracker *tracker, Stay *stay)
{
    for (guint i = 0; i < checkpoints->len; i++) {
        const json_t *saved = checkpoints->pdata[i];
        g_autofree char *boot = json_dup_text(saved, "boot");
        if (g_str_equal(boot, stay->host->boot_id) && is_of_stay(saved, stay)) {
            resume(saved, tracker, stay);
            g_ptr_array_remove_index_fast(checkpoints, i);
            return TRUE;
        }
    }
    return FALSE;
}

Stay *checkpoint_to_ended_stay(const json_t *checkpoint, Host *host)
{
    g_autofree char *cluster = json_dup_text(checkpoint, "cluster");
    g_autofree char *node = json_dup_text(checkpoint, "node");
    Stay *stay = stay_new(host, cluster, &(JobPlace){.node = node}, 0);
    resume_identity(checkpoint, stay);
    stay->ended_us = json_get_number(checkpoint, "saved_us");
    return stay;
}
