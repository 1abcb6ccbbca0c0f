#include "cli/export_store.h"

#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "api/assessor.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/census.h"
#include "program/paths.h"
#include "store/location.h"
#include "store/remains.h"
#include "store/replay.h"
#include "store/upkeep.h"

#define BATCH_BYTES (8 * MIB)
#define PROGRESS_US (5 * SECOND_US)

typedef struct {
    char *directory; /* below the source's */
    int lock;
    Store *source;
    Store *target;

    /* The file has `heading`, which names the target, and a time. All jobs from before it have arrived. */
    char *progress_path;
    char *heading;

    gint64 jobs;
    gint64 records;
    gint64 told_us;
} Move;

static const Viewer administrator = {.administrator = TRUE};

static void move_clear(Move *move)
{
    store_close(move->source);
    store_close(move->target);
    descriptor_clear(&move->lock);
    g_free(move->directory);
    g_free(move->progress_path);
    g_free(move->heading);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Move, move_clear)

static gboolean check_request(Call *call, GError **error)
{
    for (const Option *option = call->command->options; option->name; option++) {
        if (!g_str_equal(option->name, "store") && call_get(call, option->name))
            return fail(error, ERROR_USAGE, "--store moves the whole store (leave out --%s)", option->name);
    }
    if (call->operands[0] || call->server)
        return fail(error, ERROR_USAGE, "--store moves the whole store on this host (leave out %s)",
                    call->server ? "--server" : "the id");
    return call_settings(call, error) &&
           (config_text(call->settings, "store", "url") ||
            fail(error, ERROR_USAGE,
                 "the configuration has no url in [store] (add ClickHouse's, or name another file with "
                 "--config)"));
}

static gboolean take_directory(Move *move, GError **error)
{
    if (!directory_make_private(move->directory, error))
        return FALSE;
    if ((move->lock = open(move->directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot open %s", move->directory);
    return flock(move->lock, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, ERROR_FAILED, "another export --store is using %s (wait for it to end)",
                move->directory);
}

/* The move's own directory stands for the target, so that the data directory still opens its SQLite file. */
static gboolean open_stores(Move *move, const Call *call, GError **error)
{
    g_autofree char *data = paths_data_directory(call->data);
    move->directory = g_build_filename(data, "move", NULL);
    move->progress_path = g_build_filename(move->directory, "progress", NULL);
    move->heading = g_strdup_printf("%s\n%s\n", config_text(call->settings, "store", "url"),
                                    config_text(call->settings, "store", "database"));
    return (move->source = store_open(data, STORE_READ, error)) && take_directory(move, error) &&
           store_locate(call->settings, move->directory, error) &&
           (move->target = store_open(move->directory, STORE_WRITE, error));
}

/* UNKNOWN stands for the start, from which it is always safe to go. */
static gint64 read_progress(const Move *move)
{
    g_autofree char *text = NULL;
    gint64 time_us;
    gboolean sound = g_file_get_contents(move->progress_path, &text, NULL, NULL) &&
                     g_str_has_prefix(text, move->heading) &&
                     text_to_integer(g_strchomp(text + strlen(move->heading)), &time_us);
    return sound ? time_us : UNKNOWN;
}

static gboolean write_progress(const Move *move, gint64 time_us, GError **error)
{
    g_autofree char *text = g_strdup_printf("%s%" G_GINT64_FORMAT "\n", move->heading, time_us);
    return file_replace(move->progress_path, text, strlen(text), FILE_ATOMIC, error);
}

static gboolean is_time_to_tell(Move *move)
{
    gboolean due = g_get_monotonic_time() - move->told_us >= PROGRESS_US;
    if (due)
        move->told_us = g_get_monotonic_time();
    return due;
}

static gboolean deliver(void *context, const RecordBatch *batch, const ReplayPlace *place, GError **error)
{
    Move *move = context;
    Assessor assessor = assessor_of_site();
    if (batch->len > 0 && !store_apply_past(move->target, batch, &assessor, error))
        return FALSE;
    move->records += batch->len;
    if (place->whole)
        move->jobs = place->jobs_done;
    if (is_time_to_tell(move) || move->jobs == place->jobs)
        log_line("%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " jobs and %" G_GINT64_FORMAT " records sent",
                 move->jobs, place->jobs, move->records);
    return !place->whole || place->next_us == UNKNOWN || write_progress(move, place->next_us, error);
}

static gboolean copy(Move *move, GError **error)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = TRUE;
    filter.since_us = read_progress(move);
    g_autofree char *time = filter.since_us == UNKNOWN ? NULL : clock_format(filter.since_us, CLOCK_SECONDS);
    if (time)
        log_line("going on from %s, where the last export stopped", time);
    ReplayRequest request = {&administrator, &filter, move->directory, BATCH_BYTES, deliver, move};
    gboolean done = store_replay(move->source, &request, error);
    unlinkat(move->lock, "replay.sqlite", 0);
    return done;
}

static gboolean prepare_reports(Move *move, GError **error)
{
    Assessor assessor = assessor_of_site();
    for (gboolean more = TRUE; more;) {
        if (!store_assess(move->target, &assessor, ASSESS_CHANGED, &more, error))
            return FALSE;
        if (is_time_to_tell(move))
            log_line("still assessing the jobs");
    }
    log_line("summing the days for reports, and counting both stores");
    return store_reclaim(move->target, &(Upkeep){0}, error);
}

static void log_lines(const GString *text)
{
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        log_line("%s", *line);
}

/* The target may have more, since servers may be using it already. */
static gboolean compare(const Census *source, const Census *target, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    guint lacks = census_count_excesses(source, target, lines);
    if (lacks == 0 && census_count_excesses(target, source, lines) > 0)
        log_line("ClickHouse also holds records from elsewhere, which could hide a lack on the same days:");
    log_lines(lines);
    return lacks == 0 ||
           fail(error, ERROR_FAILED,
                "ClickHouse has less than SQLite in %u of the counts (stop what writes to SQLite or removes "
                "from ClickHouse, and repeat the command, which then sends everything again)",
                lacks);
}

static void label_alike(G_GNUC_UNUSED const Labeller *labeller, G_GNUC_UNUSED const Use *use,
                        GPtrArray *labels)
{
    g_ptr_array_add(labels, g_bytes_new_static("all", 3));
}

static gboolean count_reported(Store *store, gint64 *jobs, GError **error)
{
    static const Labeller labeller = {TOPIC_PROGRAMS, .label = label_alike};
    ReportQuestion question = {&labeller, COHORT_ANY, UNKNOWN, UNKNOWN};
    g_autoptr(Report) report = store_report(store, &administrator, &question, error);
    *jobs = report && report->rows->len > 0 ? g_array_index(report->rows, ReportRow, 0).jobs : 0;
    return report != NULL;
}

/* Totals outlast the jobs that retention removes, so no count of records has them. */
static gboolean compare_reports(const Move *move, GError **error)
{
    gint64 source, target;
    return count_reported(move->source, &source, error) && count_reported(move->target, &target, error) &&
           (source <= target || fail(error, ERROR_FAILED,
                                     "reports count %" G_GINT64_FORMAT " jobs in SQLite and %" G_GINT64_FORMAT
                                     " in ClickHouse (stop what writes to SQLite or removes from ClickHouse, "
                                     "and repeat the command)",
                                     source, target));
}

static void put_summary(Call *call, const Move *move, const Census *census)
{
    g_autoptr(json_t) document = json_object();
    json_t *counts = census_sums(census);
    json_put_number(document, "jobs", move->jobs);
    json_put_number(document, "records", move->records);
    json_object_set_new(document, "counts", counts);
    if (call_put_data(call, document, "jobs,records"))
        return;
    g_string_append(call->page->text, "ClickHouse has all that was counted in SQLite:\n");
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count) g_string_append_printf(
        call->page->text, "%14" JSON_INTEGER_FORMAT " %s\n", json_integer_value(count), name);
}

gboolean export_to_store(Call *call, GError **error)
{
    g_auto(Move) move = {.lock = -1, .told_us = g_get_monotonic_time()};
    if (!check_request(call, error) || !open_stores(&move, call, error))
        return FALSE;
    g_autoptr(Census) source = NULL;
    g_autoptr(Census) target = NULL;
    if (!copy(&move, error) || !store_move_remains(move.source, move.target, error) ||
        !prepare_reports(&move, error) || !(source = census_take(move.source, "SQLite", error)) ||
        !(target = census_take(move.target, "ClickHouse", error)))
        return error_advise(error, "once that is mended, repeat the command to go on");
    directory_remove(move.directory);
    if (!compare(source, target, error) || !compare_reports(&move, error))
        return FALSE;
    put_summary(call, &move, source);
    return TRUE;
}
