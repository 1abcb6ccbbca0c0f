/* What the programs leave on disk for their next run, after any damage. */
#include "base/files.h"
#include "base/units.h"
#include "fuzz.h"
#include "journal/frame.h"
#include "journal/inspection.h"
#include "journal/segments.h"
#include "recorder/checkpoint.h"
#include "scheduler/tail.h"
#include "server/roll.h"
#include "server/spent.h"
#include "sink/influxdb/baseline_log.h"
#include "sink/owed_jobs.h"
#include "sink/skew.h"

static RecordBatch *one_record(RecordKind kind, const char *job)
{
    Record *record = record_new(kind);
    *record = (Record){kind, 1, g_strdup("test"), g_strdup(job), g_strdup("n1"), FUZZ_NOW_US, FUZZ_NOW_US};
    RecordBatch *batch = record_batch_new();
    g_ptr_array_add(batch, record);
    return batch;
}

/* Returns how many records there were, and sets `has_new` if one is of the job "new". */
static guint drain(SegmentReader *reader, gboolean *has_new)
{
    guint count = 0;
    for (guint turn = 0; !segment_reader_at_end(reader); turn++) {
        g_autoptr(RecordBatch) batch = segment_reader_take(reader, NULL);
        REQUIRE(batch && turn < 1000);
        for (guint i = 0; i < batch->len; i++)
            *has_new |= g_strcmp0(((Record *)batch->pdata[i])->job, "new") == 0;
        count += batch->len;
        segment_reader_commit(reader);
    }
    return count;
}

/* Whatever a journal holds, what is written to it next arrives. */
static gboolean journal(Input input)
{
    input_make_files(input);
    SinkDebt debt;
    journal_find_debt("/journal", "sink", "1", &debt);
    Segments *segments = segments_open("/journal", MIB, NULL);
    if (!segments)
        return FALSE;
    SegmentReader *reader = segment_reader_open(segments, "sink", NULL);
    g_autoptr(RecordBatch) new = one_record(RECORD_PROCESS, "new");
    Backlog backlog = {0};
    backlog_add(&backlog, new->pdata[0]);
    gboolean written = reader && segments_write(segments, &backlog, NULL), has_new = FALSE;
    backlog_clear(&backlog);
    guint count = written ? drain(reader, &has_new) : 0;
    REQUIRE(has_new || !written);
    g_autoptr(RecordBatch) gaps = reader ? losses_untold(segment_reader_losses(reader)) : NULL;
    segments_close(segments);
    return count > 1 && check_records(gaps);
}

static void sow_journal(GString *seed)
{
    const char *const files[] = {"sample-0000000000000001", NULL, "sample-0000000000000003",
                                 "detail-0000000000000004", NULL};
    g_string_append(seed, "--- journal/sink.missed\ndamaged\n--- journal/sink.cursor\n");
    g_string_append_len(seed, (const char *)(guint64[]){2, ~(guint64)2}, 2 * sizeof(guint64));
    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
        if (files[i])
            g_string_append_printf(seed, "\n--- journal/%s.zst\n", files[i]);
        g_autoptr(RecordBatch) records = one_record(RECORD_SAMPLE, "1");
        g_autoptr(GBytes) frame = frame_encode(records, i + 1);
        g_string_append_len(seed, g_bytes_get_data(frame, NULL), (gssize)g_bytes_get_size(frame));
    }
}

static gboolean resume(GPtrArray *checkpoints)
{
    Host host = {.boot_id = "b"};
    Tracker tracker;
    tracker_init(&tracker);
    Stay *stay = stay_new(&host, "test", &(JobPlace){.job = "1", .job_path = "/job"}, 0);
    stay->group = 2;
    gboolean has_processes = checkpoints_resume(checkpoints, &tracker, stay) && stay->processes.length > 0;
    tracker_drop(&tracker, stay, FALSE);
    stay_free(stay);
    tracker_clear(&tracker);
    for (guint i = 0; i < checkpoints->len; i++)
        stay_free(checkpoint_to_ended_stay(checkpoints->pdata[i], &host));
    return has_processes;
}

static gboolean checkpoints(Input input)
{
    guint count = 0;
    input_make_files(input);
    g_autoptr(GPtrArray) loaded = checkpoints_load("/stays", checking_output(&count));
    return resume(loaded) && count > 0;
}

/* A place in a log, and the log's files. */
static gboolean tail(Input input)
{
    g_autoptr(Tail) log = tail_new("/log", TAIL_ROTATED, input_make_files(input).text, 0);
    guint count = 0;
    for (TailLine line; tail_next(log, &line); count++)
        REQUIRE(!strchr(line.text, '\n') && count < 100000);
    g_free(tail_place(log));
    return count > 0;
}

static void format_baseline(void *text, const char *stay, const char *series, const Baseline *baseline)
{
    baseline_log_format(text, stay, series, baseline);
}

static gboolean baselines(Input input)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return baseline_log_read(input_save(input, "/baselines"), format_baseline, text, NULL) && text->len > 0;
}

static gboolean owed_jobs(Input input)
{
    OwedJobs owed = {0};
    gboolean understood = owed_jobs_load(&owed, input_save(input, "/owed"), NULL) &&
                          owed_jobs_save(&owed, NULL) && g_hash_table_size(owed.set) > 0;
    owed_jobs_clear(&owed);
    return understood;
}

static gboolean clock_skew(Input input)
{
    ClockReading now = clock_reading_now();
    g_autoptr(Skew) skew = skew_open(input_save(input, "/skew"), "boot", now);
    skew_observe(skew, now);
    skew_measure(skew, now, now.real_us + HOUR_US, now);
    g_autoptr(RecordBatch) records = one_record(RECORD_PROCESS, "1"), shifted = skew_correct(skew, records);
    return check_records(shifted);
}

static gboolean roll(Input input)
{
    Roll *nodes = roll_open(input_save(input, "/roll"));
    roll_call(nodes, MINUTE_US);
    roll_time_us(nodes, "a");
    g_autoptr(GArray) listed = roll_list(nodes);
    roll_close(nodes);
    return listed->len > 0;
}

/* Whatever the file says, a link works once at most. */
static gboolean spent_links(Input input)
{
    Spent *spent = spent_open(input_save(input, "/spent"), NULL);
    if (!spent)
        return FALSE;
    Pass link = {PASS_LINK, "1", "access", 7, FUZZ_NOW_US + MINUTE_US};
    spent_add(spent, &link, NULL);
    REQUIRE(!spent_add(spent, &link, NULL));
    spent_close(spent);
    return TRUE;
}

FUZZ_TARGET("state", {"journal", journal, sow_journal}, {"checkpoints", checkpoints}, {"tail", tail},
            {"baselines", baselines}, {"owed-jobs", owed_jobs}, {"clock-skew", clock_skew}, {"roll", roll},
            {"spent-links", spent_links})
