#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "collector.h"
#include "scheduler/slurm/completion.h"
#include "scheduler/slurm/fields.h"
#include "scheduler/slurm/tracker.h"

#define EPOCH_US (G_GINT64_CONSTANT(1767225600) * SECOND_US) /* 2026-01-01T00:00:00Z */
#define AT(second) (EPOCH_US + (second)*SECOND_US)
#define ALICE 4242
#define BOB 4343

/* A line of the completion log, for a job that ran from second 50 to second 55. */
#define LINE(id, uid, submitted, state, more)                                                                \
    "JobId=" id " UserId=u(" uid ") GroupId=g(1) Name=logged JobState=" state " Partition=p TimeLimit=5 "    \
    "StartTime=2026-01-01T00:00:50 EndTime=2026-01-01T00:00:55 NodeList=n1 NodeCnt=1 ProcCnt=1 WorkDir=/w "  \
    "ReservationName= Tres=cpu=1 Account= QOS= WcKey= Cluster=unknown "                                      \
    "SubmitTime=2026-01-01T00:00:" submitted " EligibleTime=unknown" more                                    \
    " DerivedExitCode=0:0 ExitCode=3:0 \n"

typedef struct {
    char *directory;
    Collector *collector;
    SchedulerSettings settings;
    SlurmTracker *tracker;
} Bed;

typedef struct {
    const char *id;
    const char *state;
    gint64 attempt;
    int submitted;
    const char *alias;
    gint64 uid;
} Row;

static void restart(Bed *bed)
{
    g_clear_pointer(&bed->tracker, slurm_tracker_free);
    bed->tracker = slurm_tracker_new(&bed->settings, "test");
}

static int set_up(void **state)
{
    g_setenv("TZ", "UTC", TRUE);
    Bed *bed = *state = g_new(Bed, 1);
    *bed = (Bed){scratch_new(), collector_open()};
    bed->settings =
        (SchedulerSettings){.state_directory = bed->directory, .output = collector_output(bed->collector)};
    restart(bed);
    return 0;
}

static int tear_down(void **state)
{
    Bed *bed = *state;
    slurm_tracker_free(bed->tracker);
    collector_close(bed->collector);
    scratch_clear(&bed->directory);
    g_free(bed);
    return 0;
}

static JobStateRecord *job_of(const Row *row, StateSource source)
{
    JobStateRecord *job = slurm_job_new(row->id, source);
    slurm_set_alias(job, row->alias ? row->alias : row->id);
    job->uid = row->uid ? row->uid : ALICE;
    job->name = g_strdup("queued");
    job->attempt = source == STATE_FROM_QUEUE ? row->attempt : UNKNOWN;
    job->requeued = source == STATE_FROM_QUEUE ? FALSE : UNKNOWN;
    job->submitted_us = AT(row->submitted);
    slurm_set_progress(job, &(SlurmProgress){row->state, AT(row->submitted + 1), AT(row->submitted + 2),
                                             g_str_equal(row->state, "COMPLETING") ? "" : "n1", "0:0"});
    return job;
}

static void flush(const Bed *bed)
{
    outbox_flush_now(slurm_tracker_outbox(bed->tracker));
}

static void list_queue(const Bed *bed, int second, const Row *rows)
{
    slurm_tracker_begin_round(bed->tracker, AT(second));
    for (; rows->id; rows++) {
        auto_record JobStateRecord *job = job_of(rows, STATE_FROM_QUEUE);
        slurm_tracker_see(bed->tracker, job);
    }
    slurm_tracker_end_round(bed->tracker);
    flush(bed);
}
#define QUEUE(bed, second, ...) list_queue(bed, second, (const Row[]){__VA_ARGS__, {0}})
#define EMPTY_QUEUE(bed, second) list_queue(bed, second, &(Row){0})

/* Each record so far as "JOB.ATTEMPT:STATE", with a + for a requeue. */
static void assert_sent(const Bed *bed, const char *expected)
{
    flush(bed);
    g_autoptr(GString) sent = g_string_new(NULL);
    for (guint i = 0; i < collector_count(bed->collector, RECORD_JOB_STATE); i++) {
        const JobStateRecord *job = collector_nth(bed->collector, RECORD_JOB_STATE, i);
        g_string_append_printf(sent, "%s%s.%c:%s%s", i ? " " : "", job->head.job,
                               job->attempt == UNKNOWN ? '?' : '0' + (int)job->attempt,
                               job_state_names[job->state], job->requeued == TRUE ? "+" : "");
    }
    assert_string_equal(sent->str, expected);
}

static const JobStateRecord *last(const Bed *bed, const char *job)
{
    const JobStateRecord *record = collector_last(bed->collector, RECORD_JOB_STATE, job);
    if (!record)
        fail_msg("nothing was said of job %s", job);
    return record;
}

static void recover_since_20(void *tracker, JobStateRecord *job)
{
    slurm_tracker_recover(tracker, job, AT(20));
}

/* The queue was last seen at second 20. Returns whether the log was whole. */
static gboolean catch_up_from(const Bed *bed, const char *log)
{
    g_autofree char *path = scratch_write(bed->directory, "log", log, -1);
    gboolean whole;
    assert_true(slurm_completion_read(path, (LogPosition){0}, recover_since_20, bed->tracker, &whole, NULL));
    slurm_tracker_give_up(bed->tracker, 0);
    flush(bed);
    return whole;
}

TEST(only_changes_are_sent_also_across_restarts)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "PENDING"});
    QUEUE(bed, 10, {"1", "PENDING"});
    QUEUE(bed, 15, {"1", "RUNNING"});
    restart(bed);
    QUEUE(bed, 20, {"1", "RUNNING"});
    QUEUE(bed, 25, {"1", "COMPLETED"});
    EMPTY_QUEUE(bed, 30);
    assert_sent(bed, "1.0:pending 1.0:running 1.0:completed");
    assert_false(slurm_tracker_has_unsettled(bed->tracker));
}

TEST(a_state_that_was_not_delivered_is_sent_after_a_restart)
{
    Bed *bed = *state;
    collector_set_mood(bed->collector, COLLECTOR_REFUSES);
    QUEUE(bed, 5, {"1", "FAILED"});
    restart(bed);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    QUEUE(bed, 10, {"1", "FAILED"});
    assert_sent(bed, "1.0:failed");
}

TEST(a_later_state_outranks_an_earlier_one_when_the_clock_steps_back)
{
    Bed *bed = *state;
    QUEUE(bed, 50, {"1", "PENDING"});
    QUEUE(bed, 10, {"1", "RUNNING"});
    assert_true(last(bed, "1")->head.time_us > AT(50));
}

TEST(a_completing_job_keeps_its_nodes)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "RUNNING"});
    QUEUE(bed, 10, {"1", "COMPLETING"});
    assert_string_equal(last(bed, "1")->scheduler_state, "COMPLETING");
    assert_non_null(last(bed, "1")->nodes);
}

TEST(a_requeue_closes_the_attempt_whether_or_not_completing_is_seen)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "RUNNING"}, {"2", "RUNNING"}, {"3", "FAILED"});
    QUEUE(bed, 10, {"1", "COMPLETING", 1}, {"2", "PENDING", 1, 8}, {"3", "PENDING", 1, 9});
    assert_int_equal(last(bed, "1")->ended_us, AT(10));
    QUEUE(bed, 15, {"1", "PENDING", 1, 12}, {"2", "PENDING", 1, 8});
    assert_sent(bed, "1.0:running 2.0:running 3.0:failed 1.0:unknown+ 2.0:unknown+ 2.1:pending "
                     "3.0:failed+ 3.1:pending 1.1:pending");
}

TEST(a_requeue_first_met_while_completing_makes_no_false_attempt)
{
    Bed *bed = *state;
    QUEUE(bed, 10, {"1", "COMPLETING", 1});
    QUEUE(bed, 15, {"1", "PENDING", 1, 12});
    assert_sent(bed, "1.1:pending");
}

TEST(attempts_that_came_and_went_unseen_are_a_gap)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "RUNNING"});
    QUEUE(bed, 50, {"1", "RUNNING", 3, 40});
    slurm_tracker_give_up(bed->tracker, 0);
    flush(bed);
    assert_string_equal(((const GapRecord *)collector_nth(bed->collector, RECORD_GAP, 0))->cause,
                        "attempts-missed");
}

TEST(a_restart_keeps_the_gap_for_unseen_attempts_unless_they_were_found)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "RUNNING"}, {"2", "RUNNING"});
    QUEUE(bed, 50, {"1", "RUNNING", 2, 40}, {"2", "RUNNING", 2, 40});
    auto_record JobStateRecord *found = job_of(&(Row){"2", "REQUEUED", 0, 20}, STATE_FROM_ACCOUNTING);
    slurm_tracker_recover(bed->tracker, found, G_MAXINT64);
    restart(bed);
    slurm_tracker_give_up(bed->tracker, 0);
    flush(bed);
    assert_int_equal(collector_count(bed->collector, RECORD_GAP), 1);
    assert_non_null(collector_last(bed->collector, RECORD_GAP, "1"));
}

TEST(accounting_gives_a_first_attempt_that_was_never_seen_also_after_a_restart)
{
    Bed *bed = *state;
    EMPTY_QUEUE(bed, 5);
    QUEUE(bed, 10, {"1", "PENDING", 1, 9}, {"2", "PENDING", 1, 9});
    for (const Row *row = (Row[]){{"1", "REQUEUED", 0, 6}, {"2", "REQUEUED", 0, 6}, {0}}; row->id; row++) {
        assert_true(slurm_tracker_has_unsettled(bed->tracker));
        auto_record JobStateRecord *job = job_of(row, STATE_FROM_ACCOUNTING);
        slurm_tracker_recover(bed->tracker, job, G_MAXINT64);
        restart(bed);
    }
    assert_sent(bed, "1.1:pending 2.1:pending 1.?:cancelled+ 2.?:cancelled+");
}

TEST(accounting_says_why_an_attempt_was_requeued_whatever_follows_it)
{
    Bed *bed = *state;
    const Row successors[] = {{NULL, "CANCELLED", 1, 0}, {NULL, "PENDING", 1, 12}};
    for (gsize round = 0; round < 2 * G_N_ELEMENTS(successors); round++) {
        Row successor = successors[round / 2];
        g_autofree char *id = g_strdup_printf("%zu", round + 1);
        successor.id = id;
        QUEUE(bed, 5, {id, "RUNNING"});
        QUEUE(bed, 10, {id, "COMPLETING", 1});
        QUEUE(bed, 15, successor);
        if (round % 2)
            restart(bed);
        auto_record JobStateRecord *job = job_of(&(Row){id, "NODE_FAIL"}, STATE_FROM_ACCOUNTING);
        slurm_tracker_recover(bed->tracker, job, G_MAXINT64);
        restart(bed);
        QUEUE(bed, 20, successor);
        const JobStateRecord *said = last(bed, id);
        assert_true(said->state == JOB_NODE_FAILURE && said->attempt == 0 && said->requeued == TRUE);
    }
}

TEST(a_task_folded_into_its_arrays_row_was_requeued_and_has_not_left)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "PENDING", .alias = "1_[3-9]"}, {"2", "RUNNING", .alias = "1_1"},
          {"3", "RUNNING", .alias = "1_2"});
    QUEUE(bed, 10, {"1", "PENDING", .alias = "1_[1,3-9]"});
    slurm_tracker_give_up(bed->tracker, 0);
    assert_sent(bed, "1.0:pending 2.0:running 3.0:running 1.0:pending 2.0:unknown+ 3.0:unknown");
}

TEST(a_job_that_leaves_unseen_ends_as_unknown_with_a_gap_once)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "RUNNING"});
    for (int start = 0; start < 2; start++) {
        restart(bed);
        EMPTY_QUEUE(bed, 900);
        slurm_tracker_give_up(bed->tracker, 0);
    }
    assert_sent(bed, "1.0:running 1.0:unknown");
    assert_string_equal(last(bed, "1")->name, "queued");
    assert_int_equal(collector_count(bed->collector, RECORD_GAP), 1);
}

TEST(an_id_that_is_used_again_is_no_requeue)
{
    Bed *bed = *state;
    QUEUE(bed, 5, {"1", "RUNNING"});
    QUEUE(bed, 50, {"1", "PENDING", 0, 40, .uid = BOB});
    slurm_tracker_give_up(bed->tracker, 0);
    assert_sent(bed, "1.0:running 1.0:pending 1.0:unknown");
    assert_int_equal(last(bed, "1")->uid, ALICE);
}

TEST(the_ledger_stays_small)
{
    Bed *bed = *state;
    for (int second = 0; second < 2000; second++)
        QUEUE(bed, second, {"1", second % 2 ? "RUNNING" : "SUSPENDED"});
    g_autofree char *path = g_build_filename(bed->directory, "queue", NULL);
    g_autoptr(GBytes) ledger = file_read(AT_FDCWD, path, GIB);
    assert_in_range(g_bytes_get_size(ledger), 1, 128 * KIB);
}

TEST(accounting_settles_known_jobs_and_adds_the_unseen_with_their_owners)
{
    Bed *bed = *state;
    QUEUE(bed, 20, {"1", "RUNNING"});
    QUEUE(bed, 60, {"4", "FAILED", 1, 50});
    const Row ended[] = {{"1", "TIMEOUT"},
                         {"2", "FAILED"},
                         {"3", "FAILED", 0, 30},
                         {"4", "PREEMPTED", 0, 40},
                         {"4", "FAILED", 0, 50}};
    for (gsize i = 0; i < G_N_ELEMENTS(ended); i++) {
        auto_record JobStateRecord *job = job_of(&ended[i], STATE_FROM_ACCOUNTING);
        recover_since_20(bed->tracker, job);
    }
    assert_sent(bed, "1.0:running 4.1:failed 1.0:timeout 3.?:failed 4.?:preempted+");
    assert_int_equal(last(bed, "3")->uid, ALICE);
}

TEST(the_log_says_how_a_known_attempt_ended)
{
    Bed *bed = *state;
    QUEUE(bed, 20, {"1", "RUNNING"}, {"2", "RUNNING"});
    QUEUE(bed, 60, {"2", "PENDING", 1, 56});
    assert_true(
        catch_up_from(bed, LINE("1", "4242", "00", "FAILED", "") LINE("2", "4242", "00", "PREEMPTED", "")));
    const JobStateRecord *failed = last(bed, "1"), *preempted = last(bed, "2");
    assert_true(failed->state == JOB_FAILED && failed->exit_code == 3 && failed->ended_us == AT(55));
    assert_true(failed->source == STATE_FROM_LOG && failed->uid == ALICE);
    assert_string_equal(failed->name, "queued");
    assert_true(preempted->state == JOB_PREEMPTED && preempted->requeued == TRUE && preempted->attempt == 0);
}

TEST(the_log_gives_an_unseen_job_no_owner_and_no_other_jobs_script)
{
    Bed *bed = *state;
    EMPTY_QUEUE(bed, 60);
    catch_up_from(bed, LINE("7", "4343", "30", "FAILED", " ArrayJobId=5 ArrayTaskId=2"));
    assert_string_equal(last(bed, "7")->alias, "5_2");
    assert_true(last(bed, "7")->uid == UNKNOWN && !last(bed, "7")->user && !last(bed, "7")->submission_job);
}

TEST(forged_lines_change_no_job)
{
    Bed *bed = *state;
    QUEUE(bed, 20, {"1", "RUNNING"}, {"2", "RUNNING"}, {"3", "RUNNING"}, {"4", "RUNNING"});
    QUEUE(bed, 60, {"1", "RUNNING"});
    const char *lines[] = {
        LINE("1", "4242", "00", "FAILED", ""), /* still in the queue */
        LINE("2", "4242", "00", "FAILED", ""),
        LINE("2", "4242", "00", "COMPLETED", ""),
        LINE("3", "4343", "00", "FAILED", ""), /* another owner */
        LINE("4", "4242", "00", "FAILED", ""),
        "JobId=4 UserId=u(4242) GroupId=g(1) Name=cut\n",
        LINE("5", "4242", "00", "FAILED", ""), /* the queue would have shown it */
        LINE("6", "4242", "30", "FAILED", ""),
        LINE("6", "4343", "31", "FAILED", ""),
        NULL,
    };
    g_autofree char *log = g_strjoinv("", (char **)lines);
    assert_false(catch_up_from(bed, log));
    assert_int_equal(last(bed, "1")->state, JOB_RUNNING);
    for (guint i = 0; i < collector_count(bed->collector, RECORD_JOB_STATE); i++)
        assert_int_equal(((const JobStateRecord *)collector_nth(bed->collector, RECORD_JOB_STATE, i))->source,
                         STATE_FROM_QUEUE);
    assert_int_equal(collector_count(bed->collector, RECORD_GAP), 3);
}

static void keep_by_id(void *jobs, JobStateRecord *job)
{
    g_hash_table_replace(jobs, job->head.job, record_ref(job));
}

static GHashTable *read_log(const char *path, LogPosition from, gboolean expect_whole)
{
    GHashTable *jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, record_unref);
    gboolean whole;
    assert_true(slurm_completion_read(path, from, keep_by_id, jobs, &whole, NULL));
    assert_int_equal(whole, expect_whole);
    return jobs;
}

TEST(a_log_that_slurm_wrote_is_read)
{
    g_autoptr(GHashTable) jobs = read_log(TEST_DATA "/slurm/jobcomp-filetxt.txt", (LogPosition){0}, TRUE);
    assert_int_equal(g_hash_table_size(jobs), 11);
    const JobStateRecord *killed = g_hash_table_lookup(jobs, "8"),
                         *unstarted = g_hash_table_lookup(jobs, "6"), *task = g_hash_table_lookup(jobs, "11"),
                         *late = g_hash_table_lookup(jobs, "1");
    assert_string_equal(killed->name, "name with State=X");
    assert_true(killed->state == JOB_FAILED && killed->signal == 9 && killed->memory_bytes == 200 * MIB);
    assert_true(unstarted->state == JOB_CANCELLED && unstarted->started_us == UNKNOWN &&
                unstarted->cpus == 1);
    assert_string_equal(task->alias, "10_1");
    assert_true(late->time_limit_us == MINUTE_US && late->ended_us - late->started_us == 87 * SECOND_US);
}

TEST(a_line_that_slurm_cut_short_does_not_hide_the_next)
{
    Bed *bed = *state;
    const char *log = "JobId=1 UserId=u(1) GroupId=g(1) Name=very-lo" LINE("2", "2", "00", "FAILED", "");
    g_autofree char *path = scratch_write(bed->directory, "log", log, -1);
    g_autoptr(GHashTable) jobs = read_log(path, (LogPosition){0}, FALSE);
    assert_int_equal(g_hash_table_size(jobs), 1);
    assert_true(g_hash_table_contains(jobs, "2"));
}

TEST(the_log_is_followed_across_one_rotation)
{
    Bed *bed = *state;
    g_autofree char *path = scratch_write(bed->directory, "log", LINE("1", "1", "00", "FAILED", ""), -1);
    LogPosition from = slurm_completion_end(path);
    g_autofree char *rotated = g_strconcat(path, ".1", NULL), *elsewhere = g_strconcat(path, ".old", NULL);
    assert_int_equal(rename(path, rotated), 0);
    g_free(scratch_write(bed->directory, "log", LINE("2", "1", "00", "FAILED", ""), -1));
    g_autoptr(GHashTable) both = read_log(path, from, TRUE);
    assert_int_equal(g_hash_table_size(both), 2);
    assert_int_equal(rename(rotated, elsewhere), 0);
    g_autoptr(GHashTable) newer = read_log(path, from, FALSE);
    assert_int_equal(g_hash_table_size(newer), 1);
}

#define IN_BED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BED(only_changes_are_sent_also_across_restarts),
        IN_BED(a_state_that_was_not_delivered_is_sent_after_a_restart),
        IN_BED(a_later_state_outranks_an_earlier_one_when_the_clock_steps_back),
        IN_BED(a_completing_job_keeps_its_nodes),
        IN_BED(a_requeue_closes_the_attempt_whether_or_not_completing_is_seen),
        IN_BED(a_requeue_first_met_while_completing_makes_no_false_attempt),
        IN_BED(attempts_that_came_and_went_unseen_are_a_gap),
        IN_BED(a_restart_keeps_the_gap_for_unseen_attempts_unless_they_were_found),
        IN_BED(accounting_gives_a_first_attempt_that_was_never_seen_also_after_a_restart),
        IN_BED(accounting_says_why_an_attempt_was_requeued_whatever_follows_it),
        IN_BED(a_task_folded_into_its_arrays_row_was_requeued_and_has_not_left),
        IN_BED(a_job_that_leaves_unseen_ends_as_unknown_with_a_gap_once),
        IN_BED(an_id_that_is_used_again_is_no_requeue),
        IN_BED(the_ledger_stays_small),
        IN_BED(accounting_settles_known_jobs_and_adds_the_unseen_with_their_owners),
        IN_BED(the_log_says_how_a_known_attempt_ended),
        IN_BED(the_log_gives_an_unseen_job_no_owner_and_no_other_jobs_script),
        IN_BED(forged_lines_change_no_job),
        IN_BED(a_log_that_slurm_wrote_is_read),
        IN_BED(a_line_that_slurm_cut_short_does_not_hide_the_next),
        IN_BED(the_log_is_followed_across_one_rotation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
