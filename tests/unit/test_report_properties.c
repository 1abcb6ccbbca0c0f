/* What must hold for any records in any order. The seeds are fixed. */
#include "api_fixture.h"
#include "store_fixture.h"

#include <math.h>

#include "base/list.h"
#include "store/sqlite/private.h"
#include "store/upkeep.h"

enum {
    SEEDS = 4,
    JOBS = 60,
    DAY = 86400,
    FEW_DAYS = 6,
    MANY_DAYS = 120,
    QUESTIONS = 25,
};

#define PICK(limit) g_rand_int_range(random, 0, limit)
#define ADD(...) g_ptr_array_add(records, record_from_text(__VA_ARGS__))

/* Each total is sent twice, the later one larger. */
static void add_stay(RecordBatch *records, GRand *random, const char *stay, int uid, int start)
{
    ADD("node_totals %s time=%d uid=%d", stay, start, uid);
    if (PICK(4))
        ADD("node_totals %s time=%d uid=%d ended=%d", stay, start + 60, uid, start + 60);
    for (int programs = 1 + PICK(2); programs > 0; programs--) {
        g_autofree char *path = g_strdup_printf("/apps/s%d/1.0/bin/x%d", PICK(2), PICK(2));
        ADD("executable %s time=%d path=%s cpu=1", stay, start + 1, path);
        ADD("executable %s time=%d path=%s cpu=%d", stay, start + 50, path, 1 + PICK(100));
        if (PICK(3))
            continue;
        ADD("uses %s time=%d path=%s libraries=/l/libc.so", stay, start + 1, path);
        ADD("uses %s time=%d path=%s libraries=/l/libc.so,/l/lib%d.so modules=m/%d build_ids=b%d", stay,
            start + 2, path, PICK(3), PICK(3), PICK(3));
        ADD("package %s time=%d executable=%s language=r name=p%d", stay, start + 2, path, PICK(3));
    }
}

/* Some ids are used again, and of some jobs the scheduler tells nothing, or not the end. */
static void add_job(RecordBatch *records, GRand *random, int uid, int number, int days)
{
    int id = 100 * uid + number % (JOBS - 5), start = number * (days * DAY / JOBS), told = PICK(6);
    g_autofree char *state =
        g_strdup_printf("job_state job=%d uid=%d user=u%d account=a%d cpus=%d submitted=%d started=%d", id,
                        uid, uid, PICK(5) / 4, 1 + PICK(5) / 4 * 7, start, start);
    ADD("submission job=%d time=%d script=run_%d", id, start, uid);
    if (told > 0)
        ADD("%s time=%d state=running", state, start);
    if (told > 1)
        ADD("%s time=%d state=completed ended=%d", state, start + 9000, start + 60 + PICK(8000));
    for (int node = PICK(2); node >= 0; node--) {
        g_autofree char *stay = g_strdup_printf("job=%d node=n%d first_seen=%d", id, node, start);
        add_stay(records, random, stay, uid, start);
    }
    if (number % 7 == 0)
        ADD("link time=%d uid=%d user=u%d build_id=b%d output=/o%d compiler=/cc%d", start, uid, uid,
            number % 3, number, uid);
}

/* Jobs come in like pairs, so that some share a roll-up. */
static void add_user(RecordBatch *records, guint32 seed, int uid, int days)
{
    for (int number = 0; number < JOBS; number++) {
        g_autoptr(GRand) random = g_rand_new_with_seed((seed * 10 + uid) * JOBS + number / 2);
        add_job(records, random, uid, number, days);
    }
}

/* A program's directory, which two executables share, and each of its libraries. */
static void label_plainly(G_GNUC_UNUSED const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_autofree char *directory = g_path_get_dirname(use->path);
    g_ptr_array_add(labels, LIST(directory));
    for (const char *item = NULL; (item = list_next(use->items, item));)
        g_ptr_array_add(labels, LIST(item));
}

typedef struct {
    gint64 jobs;
    guint users; /* a bit for each uid */
    double cpu_ms, core_ms;
    gint64 last_job;
} Sum;

typedef struct {
    const ReportQuestion *question;
    GHashTable *sums; /* by row_key */
    gint64 job;
} Recount;

static char *row_key(const char *label, gint64 period_us, gint64 uid, const char *account)
{
    return g_strdup_printf("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", label, period_us, uid,
                           account ? account : "-");
}

static gint64 time_of(const Job *job)
{
    gint64 time_us = MAX(job->state->head.time_us, job->state->started_us);
    for (guint i = 0; i < job->executables->len; i++)
        time_us = MAX(time_us, ((Record *)job->executables->pdata[i])->time_us);
    return job->state->ended_us != UNKNOWN ? job->state->ended_us : time_us;
}

static gint64 period_of(const Job *job, Period period)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_of(job) / SECOND_US);
    int days_before = period == PERIOD_MONTH ? g_date_time_get_day_of_month(time) - 1 : 0;
    return period == PERIOD_WHOLE ? UNKNOWN : (time_of(job) / DAY_US - days_before) * DAY_US;
}

static void add_to_sum(Recount *work, const Job *job, const char *label, gint64 cpu_us, gint64 total_us)
{
    const JobStateRecord *state = job->state;
    const ReportQuestion *question = work->question;
    char *key =
        row_key(label, period_of(job, question->period), question->by & BY_USER ? state->uid : UNKNOWN,
                question->by & BY_ACCOUNT ? state->account : NULL);
    Sum *sum = g_hash_table_lookup(work->sums, key);
    if (sum)
        g_free(key);
    else
        g_hash_table_insert(work->sums, key, sum = g_new0(Sum, 1));
    sum->jobs += sum->last_job != work->job;
    sum->last_job = work->job;
    sum->users |= 1U << state->uid;
    sum->cpu_ms += (double)cpu_us / 1000;
    if (state->cpus != UNKNOWN)
        sum->core_ms += (double)(state->cpus * (time_of(job) - state->started_us)) / 1000 * (double)cpu_us /
                        (double)total_us;
}

static GHashTable *labels_of(const Job *job, const char *path, Topic topic)
{
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(labels, g_path_get_dirname(path));
    for (guint i = 0; topic == TOPIC_LIBRARIES && i < job->uses->len; i++) {
        const UsesRecord *uses = job->uses->pdata[i];
        for (const char *item = NULL;
             g_str_equal(uses->path, path) && (item = list_next(uses->libraries, item));)
            g_hash_table_add(labels, g_strdup(item));
    }
    return labels;
}

/* From the raw records, with none of the code that reports use. */
static gboolean recount_job(void *context, const Job *job, G_GNUC_UNUSED GError **error)
{
    Recount *work = context;
    work->job++;
    if (time_of(job) < work->question->since_us || time_of(job) >= work->question->until_us)
        return TRUE;
    gint64 total_us = 0;
    for (guint i = 0; i < job->executables->len; i++)
        total_us += ((ExecutableRecord *)job->executables->pdata[i])->usage.cpu_us;
    for (guint i = 0; i < job->executables->len; i++) {
        const ExecutableRecord *executable = job->executables->pdata[i];
        g_autoptr(GHashTable) labels = labels_of(job, executable->path, work->question->labeller->topic);
        g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(labels, NULL);
        for (const char **name = names; *name; name++)
            add_to_sum(work, job, *name, executable->usage.cpu_us, total_us);
    }
    return TRUE;
}

/* Returns how many rows it compared. */
static guint compare_with_recount(Store *store, const ReportQuestion *question)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    JobFilter all = JOB_FILTER_INIT;
    all.all_attempts = TRUE;
    assert_true(store_visit_jobs(store, &store_administrator, &all, JOB_PART_TOTALS | JOB_PART_SOFTWARE,
                                 recount_job, &(Recount){question, sums}, NULL));
    g_autoptr(Report) report = store_report(store, &store_administrator, question, NULL);
    assert_int_equal(report->rows->len, g_hash_table_size(sums));
    for (guint i = 0; i < report->rows->len; i++) {
        const ReportRow *row = &g_array_index(report->rows, ReportRow, i);
        g_autofree char *key =
            row_key(list_next(row->label, NULL), row->period_us, row->cohort.uid, row->cohort.account);
        const Sum *sum = g_hash_table_lookup(sums, key);
        assert_non_null(sum);
        assert_int_equal(row->jobs, sum->jobs);
        assert_int_equal(row->users, __builtin_popcount(sum->users));
        assert_int_equal(row->cpu_ms, llround(sum->cpu_ms));
        /* Each of a job's programs, of which there are at most four, is rounded to a millisecond. */
        assert_true(fabs((double)MAX(row->core_ms, 0) - sum->core_ms) <= 2.0 * (double)row->jobs);
    }
    return report->rows->len;
}

static const Labeller plain = {TOPIC_LIBRARIES, FALSE, label_plainly};
static const Labeller directories = {TOPIC_PROGRAMS, FALSE, label_plainly};

static ReportQuestion make_question(GRand *random)
{
    gint64 since_us = STORY_START_US + (PICK(6 * DAY) - DAY) * SECOND_US;
    gint64 until_us = since_us + PICK(PICK(2) ? 7 * DAY : DAY) * SECOND_US;
    ReportQuestion question = {&plain, COHORT_ANY};
    question.since_us = PICK(3) ? since_us : since_us / DAY_US * DAY_US;
    question.until_us = PICK(3) ? until_us : (until_us / DAY_US + 1) * DAY_US;
    question.period = PICK(2) ? PERIOD_DAY : PERIOD_WHOLE;
    question.by = PICK(2) ? BY_USER : 0;
    question.by |= PICK(2) ? BY_ACCOUNT : 0;
    return question;
}

TEST(roll_ups_equal_a_recount_of_the_raw_jobs_whatever_the_order)
{
    for (guint32 seed = 1; seed <= TURNS(SEEDS, 1); seed++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RecordBatch) records = record_batch_new();
        add_user(records, seed, 1, FEW_DAYS);
        add_user(records, seed, 2, FEW_DAYS);
        must_apply_disordered(fixture.store, records, random, 100);
        guint rows = 0;
        for (int i = 0; i < TURNS(QUESTIONS, 5); i++) {
            ReportQuestion question = make_question(random);
            rows += compare_with_recount(fixture.store, &question);
        }
        assert_true(rows > TURNS(QUESTIONS, 5));
        if (on_sqlite()) {
            assert_true(store_file_query(fixture.directory, "SELECT max(jobs) FROM rollups") > 1);
            assert_int_equal(store_file_query(fixture.directory, "SELECT sum(jobs) FROM rollups"),
                             store_file_query(fixture.directory, "SELECT count(rollup) FROM job_shares"));
        }
    }
}

static gboolean go_on(G_GNUC_UNUSED void *context, G_GNUC_UNUSED gint64 duration_us)
{
    return TRUE;
}

static void close_months(Store *store)
{
    assert_true(store_reclaim(store, &(Upkeep){.rest = go_on}, NULL));
}

/* Spans often start or end with a month, or a day off that. */
static gint64 near_month_start(GRand *random, int month)
{
    g_autoptr(GDateTime) time = g_date_time_new_utc(2027, month, 1, 0, 0, 0);
    return (g_date_time_to_unix(time) + (PICK(2) ? (PICK(3) - 1) * DAY : PICK(20 * DAY))) * SECOND_US;
}

static void compare_months(Store *store, GRand *random)
{
    guint rows = 0;
    for (int i = 0; i < TURNS(QUESTIONS, 5); i++) {
        ReportQuestion question = make_question(random);
        question.labeller = PICK(5) ? &directories : &plain;
        question.since_us = near_month_start(random, 1 + PICK(3));
        question.until_us = near_month_start(random, 3 + PICK(4));
        question.period = (Period[]){PERIOD_WHOLE, PERIOD_MONTH, PERIOD_MONTH, PERIOD_DAY}[PICK(4)];
        rows += compare_with_recount(store, &question);
    }
    assert_true(rows > TURNS(QUESTIONS, 5));
}

TEST(months_equal_a_recount_when_closed_and_after_late_records_and_erasing)
{
    for (guint32 seed = 1; seed <= TURNS(SEEDS / 2, 1); seed++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RecordBatch) records = record_batch_new();
        g_autoptr(RecordBatch) early = g_ptr_array_new();
        g_autoptr(RecordBatch) late = g_ptr_array_new();
        add_user(records, seed, 1, MANY_DAYS);
        add_user(records, seed, 2, MANY_DAYS);
        for (guint i = 0; i < records->len; i++) {
            const Record *record = records->pdata[i];
            g_ptr_array_add(record->kind == RECORD_EXECUTABLE && !PICK(40) ? late : early, records->pdata[i]);
        }
        must_apply(fixture.store, early);
        close_months(fixture.store);
        if (on_sqlite())
            assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM open_months"), 0);
        compare_months(fixture.store, random);

        must_apply(fixture.store, late);
        if (on_sqlite()) {
            assert_true(store_file_query(fixture.directory, "SELECT count(*) FROM open_months") > 0);
            assert_true(store_file_query(fixture.directory, "SELECT count(*) FROM months") > 0);
        }
        compare_months(fixture.store, random);
        close_months(fixture.store);
        compare_months(fixture.store, random);

        assert_true(store_erase(fixture.store, &(ErasedUser){.uid = 2}, &(Upkeep){.rest = go_on}, NULL));
        compare_months(fixture.store, random);
        if (on_sqlite()) {
            assert_int_equal(store_file_query(fixture.directory, "SELECT max(uid) FROM months"), 1);
            assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM open_months"), 0);
        }
    }
}

static const char *const questions[][2] = {
    {"report", "report=software by=user,day"},
    {"report", "report=software by=month,account"},
    {"report", "report=versions by=account,size"},
    {"report", "report=modules since=2027-01-16T05:00:00Z until=2027-01-19T05:00:00Z"},
    {"report", "report=libraries"},
    {"report", "report=packages"},
    {"report", "report=compilers"},
    {"report", "report=compilers user=u2"},
    {"report", "report=software user=2"},
    {"report", "report=user-compiled"},
    {"report", "report=unused-modules since=2027-01-20T05:00:00Z"},
    {"jobs", "software=* state=completed"},
    {"jobs", "library=lib1 state=completed limit=3"},
    {"jobs", "package=p1 user=u2"},
    {"jobs", "module=m/1 state=completed"},
    {"search", "text=run"},
    {"search", "text=run_2"},
    {"links", "build-id=b1"},
};

static json_t *ask_all(Fixture *fixture, const Viewer *viewer)
{
    fixture->viewer = *viewer;
    json_t *answers = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(questions); i++)
        json_array_append(answers, (json_t *)fixture_ask(fixture, questions[i][0], questions[i][1]));
    return answers;
}

TEST(no_answer_to_a_user_changes_with_what_others_do)
{
    Fixture *fixture = *state;
    g_free(scratch_write(fixture->directory, "map.json",
                         "{\"reverseMapT\": {\"/apps/theirs/1.0\": {\"pkg\": \"theirs/1.0\"}}}", -1));
    fixture_configure(fixture, "[software]\nlmod_reverse_map = map.json\n");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RecordBatch) own = record_batch_new();
    g_autoptr(RecordBatch) others = record_batch_new();
    add_user(own, 1, 1, FEW_DAYS);
    add_user(others, 1, 2, FEW_DAYS);
    g_ptr_array_add(others, record_from_text("executable job=9 node=n first_seen=500000 time=500001 cpu=1 "
                                             "path=/apps/theirs/1.0/bin/ownerless"));
    g_ptr_array_add(others, record_from_text("executable job=9 node=n first_seen=500000 path=/home/b/a.out"));
    /* Compilers draw a call's random arguments in different orders, so the latest job is not left to chance.
     */
    const char *const latest[] = {
        "job_state job=8 uid=2 state=completed submitted=520000 started=520000 ended=520060 time=520060",
        "executable job=8 node=n first_seen=520000 time=520001 cpu=1 path=/apps/s0/1.0/bin/x0",
        "uses job=8 node=n first_seen=520000 time=520001 path=/apps/s0/1.0/bin/x0 libraries=/l/lib1.so"};
    for (gsize i = 0; i < G_N_ELEMENTS(latest); i++)
        g_ptr_array_add(others, record_from_text("%s", latest[i]));
    must_apply(fixture->store, own);
    g_autoptr(json_t) before = ask_all(fixture, USER(1));
    must_apply_disordered(fixture->store, others, random, 100);
    close_months(fixture->store);
    g_autoptr(json_t) after = ask_all(fixture, USER(1));
    g_autoptr(json_t) whole = ask_all(fixture, &store_administrator);
    for (gsize i = 0; i < G_N_ELEMENTS(questions); i++) {
        if (!json_equal(json_array_get(before, i), json_array_get(after, i)))
            fail_msg("%s %s tells of others", questions[i][0], questions[i][1]);
        if (json_equal(json_array_get(after, i), json_array_get(whole, i)))
            fail_msg("%s %s has nothing to hide", questions[i][0], questions[i][1]);
    }
}

static const char *const closed_questions[] = {
    "report=software",           "report=versions by=cluster,user", "report=software by=size",
    "report=software by=week",   "report=software by=partition",    "report=software partition=p",
    "report=software account=a", "report=software user=named",      "report=software by=month",
};

static json_t *ask_closed(Fixture *fixture)
{
    json_t *answers = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(closed_questions); i++) {
        json_t *rows = (json_t *)fixture_ask(fixture, "report", closed_questions[i]);
        assert_true(json_array_size(rows) > 0);
        json_array_append(answers, rows);
    }
    return answers;
}

/* Owners have a uid, a name, both or neither. There are enough programs for them to be read in runs. */
TEST(closing_months_changes_no_answer)
{
    static const char *const owners[] = {"uid=1 user=one", "uid=1 user=renamed", "uid=2", "user=named",
                                         "name=n"};
    Fixture *fixture = *state;
    fixture->viewer = store_administrator;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RecordBatch) records = record_batch_new();
    const int jobs = 600;
    for (int id = 0; id < jobs; id++) {
        int cluster = PICK(2), start = id * DAY / 10;
        ADD("job_state cluster=c%d job=%d %s %s %s cpus=%d state=completed submitted=%d started=%d ended=%d",
            cluster, id, owners[PICK(5)], PICK(2) ? "account=a" : "qos=q", PICK(2) ? "partition=p" : "qos=q",
            1 + PICK(9), start, start, start + 9);
        ADD("executable cluster=c%d job=%d node=n first_seen=%d time=%d path=/apps/s%d/1.0/bin/x cpu=1",
            cluster, id, start, start + 9, id);
    }
    must_apply(fixture->store, records);
    g_autoptr(json_t) before = ask_closed(fixture);
    assert_int_equal(json_array_size(json_array_get(before, 0)), jobs);
    close_months(fixture->store);
    g_autoptr(json_t) after = ask_closed(fixture);
    assert_true(json_equal(before, after));
}

static void add_tasks(Store *store, int from, int to)
{
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = from; id < to; id++) {
        ADD("job_state job=%d uid=1 cpus=1 state=completed submitted=0 started=0 ended=9", id);
        ADD("executable job=%d node=n first_seen=0 time=9 path=/a/b cpu=1", id);
    }
    must_apply(store, records);
}

static int count_step(void *steps)
{
    (*(gint64 *)steps)++;
    return 0;
}

/* Work is counted in steps of SQLite's machine, which load cannot sway. */
TEST(a_large_array_is_reported_and_added_to_without_reading_its_jobs)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    const int tasks = 5000;
    for (int id = 0; id < tasks; id += 100)
        add_tasks(fixture.store, id, id + 100);
    gint64 steps = 0;
    sqlite3_progress_handler(fixture.store->database->handle, 1, count_step, &steps);
    add_tasks(fixture.store, tasks, tasks + 1);
    g_autoptr(Report) report =
        store_report(fixture.store, USER(1), &(ReportQuestion){&plain, COHORT_ANY, UNKNOWN, UNKNOWN}, NULL);
    sqlite3_progress_handler(fixture.store->database->handle, 0, NULL, NULL);
    assert_int_equal(g_array_index(report->rows, ReportRow, 0).jobs, tasks + 1);
    assert_int_equal(g_array_index(report->rows, ReportRow, 0).core_ms, (tasks + 1) * 9000);
    assert_in_range(steps, 1, tasks);
}

TEST(a_closed_month_is_reported_without_reading_its_days)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    const int jobs = 1000;
    for (int id = 0; id < jobs; id++) {
        ADD("job_state job=%d uid=1 partition=p%d state=completed submitted=0 started=0 ended=9", id, id);
        ADD("executable job=%d node=n first_seen=0 time=9 path=/a/b cpu=1", id);
    }
    must_apply(fixture.store, records);
    close_months(fixture.store);
    gint64 steps = 0;
    sqlite3_progress_handler(fixture.store->database->handle, 1, count_step, &steps);
    g_autoptr(Report) report = store_report(
        fixture.store, USER(1), &(ReportQuestion){&directories, COHORT_ANY, UNKNOWN, UNKNOWN}, NULL);
    sqlite3_progress_handler(fixture.store->database->handle, 0, NULL, NULL);
    assert_int_equal(g_array_index(report->rows, ReportRow, 0).jobs, jobs);
    assert_in_range(steps, 1, jobs);
}

TEST(a_month_that_is_too_large_to_sum_in_one_turn_stays_open)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_tasks(fixture.store, 0, 1);
    database_script(fixture.store->database,
                    "UPDATE rollups SET members = zeroblob(2000000), shares = zeroblob(800000)");
    close_months(fixture.store);
    assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM open_months"), 1);
    assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM months"), 0);
}

TEST(the_months_of_jobs_that_expired_are_erased_too)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_tasks(fixture.store, 0, 3);
    close_months(fixture.store);
    Retention retention = {.keep_us[DATA_JOBS] = DAY_US};
    assert_true(
        store_expire(fixture.store, &retention, STORY_START_US + 9 * DAY_US, &(Upkeep){.rest = go_on}, NULL));
    assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM jobs"), 0);
    assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM months"), 1);
    assert_true(store_erase(fixture.store, &(ErasedUser){.uid = 1}, &(Upkeep){.rest = go_on}, NULL));
    assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM months"), 0);
    assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM open_months"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roll_ups_equal_a_recount_of_the_raw_jobs_whatever_the_order),
        cmocka_unit_test(months_equal_a_recount_when_closed_and_after_late_records_and_erasing),
        FIXTURE_TEST(closing_months_changes_no_answer),
        SQLITE_TEST(cmocka_unit_test(a_closed_month_is_reported_without_reading_its_days)),
        SQLITE_TEST(cmocka_unit_test(a_month_that_is_too_large_to_sum_in_one_turn_stays_open)),
        SQLITE_TEST(cmocka_unit_test(the_months_of_jobs_that_expired_are_erased_too)),
        FIXTURE_TEST(no_answer_to_a_user_changes_with_what_others_do),
        SQLITE_TEST(cmocka_unit_test(a_large_array_is_reported_and_added_to_without_reading_its_jobs)),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
