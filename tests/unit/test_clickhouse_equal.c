/* A seeded random history, with repeats and in any order, gives the same answers from ClickHouse as from
 * SQLite. */
#include "histories.h"

#include "base/list.h"
#include "record/wire.h"
#include "store/remains.h"
#include "store/type.h"

#define PICK(limit) g_rand_int_range(random, 0, limit)
#define ADD(...) g_ptr_array_add(records, record_from_text(__VA_ARGS__))
#define DAY(number) (STORY_START_US + (number)*DAY_US)
#define NUMERAL "%" G_GINT64_FORMAT
#define SHOWN(text) ((text) ? (text) : "-")

static void add_stay(RecordBatch *records, GRand *random, const char *stay, int uid, int start, gboolean ends)
{
    ADD("node_totals %s run=1 time=%d uid=%d cpu=1", stay, start + 1, uid);
    if (ends)
        ADD("node_totals %s run=1 time=%d uid=%d cpu=%d ended=%d", stay, start + 90, uid, PICK(3),
            start + 90);
    int program = PICK(3);
    ADD("executable %s run=1 time=%d path=/p%d cpu=%d", stay, start + 90, program, 1 + PICK(9));
    ADD("uses %s run=1 time=%d path=/p%d libraries=/l%d modules=m build_ids=b%d", stay, start, program,
        PICK(2), PICK(3));
    ADD("process %s time=%d number=1 outcome=exited executable=/p%d", stay, start, program);
    ADD("environment %s time=%d process_number=1 environment=A=%d", stay, start, start);
    ADD("file %s run=1 time=%d path=/f first_used=%d last_used=%d", stay, start, start, start + 9);
    ADD("mount %s run=1 time=%d path=/m%d", stay, start, PICK(3));
    for (int time = start; time < start + 90; time += 15)
        ADD("sample %s time=%d cpu=%d", stay, time, time - start);
    if (!PICK(5))
        ADD("link %s time=%d uid=%d build_id=b%d output=/o compiler=/cc%d", stay, start, uid, PICK(3), uid);
}

/* Arrays, requeues, ids that are used again, and jobs of which the scheduler tells little, over three months.
 */
static void add_job(RecordBatch *records, GRand *random, int number)
{
    int array = number - number % 3, id = 100 + number % 48, start = array * 120000, told = PICK(8);
    int uid = 1 + array / 3 % 5 % 3, cluster = array / 3 % 4 / 3, lender = 100 + array % 48;
    g_autofree char *job = g_strdup_printf("cluster=c%d job=%d", cluster, id);
    g_autofree char *state =
        g_strdup_printf("job_state %s submission_job=%d alias=%d_%d uid=%d user=u%d account=a%d "
                        "name=it's\\%d cpus=%d nodes=n%d",
                        job, lender, lender, number % 3, uid, uid, PICK(2), PICK(3), 1 + PICK(9), id % 2);
    if (number == array)
        ADD("submission %s time=%d script=Run_%d environment=USER=u%d", job, start, PICK(2), uid);
    if (told > 0)
        ADD("%s submitted=%d started=%d time=%d state=running", state, start, start, start);
    if (told > 1)
        ADD("%s submitted=%d started=%d time=%d ended=%d state=%s", state, start, start, start + 99,
            start + 99, PICK(2) ? "failed" : "completed");
    if (told > 6)
        ADD("%s attempt=1 submitted=%d time=%d ended=%d state=cancelled", state, start + 500, start + 600,
            start + 600);
    g_autofree char *stay = g_strdup_printf("%s node=n%d first_seen=%d", job, id % 2, start);
    add_stay(records, random, stay, uid, start, told != 1);
    if (!PICK(6))
        ADD("gap cluster=c%d node=n%d run=%d time=%d cause=lost detail=d", cluster, id % 2, PICK(2), start);
    if (!PICK(6))
        ADD("mount_health cluster=c%d node=n1 path=/m0 state=hung since=%d time=%d", cluster, start,
            start + 9);
}

static void label(G_GNUC_UNUSED const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    const char *item = list_next(use->items, NULL);
    if (g_strcmp0(item, "/l0") != 0)
        g_ptr_array_add(labels, LIST(item ? item : SHOWN(use->path)));
}

static gboolean assess(Store *store, const JobSelector *selector, Assessment *found, GError **error)
{
    g_autoptr(Job) job = store_load_job(store, &store_administrator, selector, JOB_PART_TOTALS, error);
    if (job->state->state == JOB_FAILED)
        found->codes |= 1 << (found->failure = 0);
    if (job->usage.cpu_us == 0) {
        found->codes |= 1 << (found->waste = 2);
        found->wasted = found->wasted_by[2] = (Waste){7, 3};
    }
    found->node = g_strdup(list_next(job->state->nodes, NULL));
    return TRUE;
}

static void put_records(GString *out, RecordBatch *records)
{
    assert_non_null(records);
    for (guint i = 0; i < records->len; i++)
        wire_encode(records->pdata[i], out);
    g_ptr_array_unref(records);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* For answers that come in no order. */
static void sort_lines_from(GString *out, gsize start)
{
    g_auto(GStrv) lines = g_strsplit(out->str + start, "\n", -1);
    qsort(lines, g_strv_length(lines), sizeof *lines, by_text);
    g_autofree char *sorted = g_strjoinv("\n", lines);
    g_string_append_c(g_string_append(g_string_truncate(out, start), sorted), '\n');
}

static void put_reports(GString *out, Store *store, const Viewer *viewer, GRand *random)
{
    Labeller labeller = {PICK(TOPIC_COUNT), PICK(2), label};
    ReportQuestion question = {&labeller, COHORT_ANY, UNKNOWN, UNKNOWN, PICK(4), PICK(32)};
    question.since_us = PICK(2) ? UNKNOWN : DAY(PICK(30)) + PICK(24) * HOUR_US;
    question.until_us = PICK(2) ? UNKNOWN : DAY(30 + PICK(60));
    g_autoptr(Report) report = store_report(store, viewer, &question, NULL);
    assert_non_null(report);
    for (const ReportRow *row = (ReportRow *)report->rows->data, *end = row + report->rows->len; row < end;
         row++)
        g_string_append_printf(out,
                               "report %s %s %s " NUMERAL " " NUMERAL " " NUMERAL " " NUMERAL " " NUMERAL
                               " " NUMERAL " " NUMERAL "\n",
                               list_next(row->label, NULL), SHOWN(row->cohort.user),
                               SHOWN(row->cohort.account), row->period_us, row->jobs, row->users, row->links,
                               row->cpu_ms, row->core_ms, row->last_us);
    question.labeller = NULL;
    FindingsQuestion asked = {question, PICK(2)};
    asked.by_code = PICK(2);
    g_autoptr(FindingsReport) findings = store_report_findings(store, viewer, &asked, NULL);
    assert_non_null(findings);
    gsize start = out->len;
    for (guint i = 0; i <= findings->rows->len; i++) {
        const FindingsRow *row = i < findings->rows->len ? findings->rows->pdata[i] : &findings->total;
        g_string_append_printf(out,
                               "findings %s %s " NUMERAL " " NUMERAL " " NUMERAL " " NUMERAL " " NUMERAL
                               " " NUMERAL " " NUMERAL " " NUMERAL "\n",
                               SHOWN(row->node), SHOWN(row->cohort.user), row->period_us, row->code,
                               row->jobs, row->failed_jobs, row->core_ms, row->failed_core_ms,
                               row->wasted.gpu_ms, findings->waiting);
    }
    sort_lines_from(out, start);
}

static JobFilter make_filter(GRand *random)
{
    static const Labeller libraries = {TOPIC_LIBRARIES, FALSE, label};
    JobFilter filter = JOB_FILTER_INIT;
    filter.job = PICK(8) ? NULL : "103";
    filter.cluster = PICK(5) ? NULL : "c0";
    filter.account = PICK(5) ? NULL : "a1";
    filter.name = PICK(5) ? NULL : "?t's\\1*";
    filter.node = PICK(5) ? NULL : "n1";
    filter.since_us = PICK(4) ? UNKNOWN : DAY(PICK(60));
    filter.until_us = PICK(4) ? UNKNOWN : DAY(30 + PICK(60));
    filter.states = PICK(4) ? 0 : 1 << JOB_RUNNING | 1 << JOB_FAILED;
    filter.findings = PICK(6) ? 0 : 5;
    filter.used[TOPIC_LIBRARIES] = PICK(5) ? NULL : &libraries;
    filter.ended_before_us = PICK(6) ? UNKNOWN : DAY(30 + PICK(60));
    filter.cpus.least = PICK(6);
    filter.cpus.beyond = PICK(4) ? 0 : 5 + PICK(3);
    filter.nodes.beyond = PICK(8) ? 0 : 1;
    filter.all_attempts = PICK(2);
    filter.limit = 3 + PICK(9);
    return filter;
}

static gboolean put_series(void *out, const Job *job, const Series *series, G_GNUC_UNUSED GError **error)
{
    g_string_append_printf(out, "series %s %u\n", job->state->head.job, series ? series->count : 0);
    return TRUE;
}

static void put_lists(GString *out, Store *store, const Viewer *viewer, GRand *random)
{
    JobFilter filter = make_filter(random);
    g_auto(JobCursor) cursor = {0}, search = {0};
    for (int page = 0; page < 2; page++) {
        assert_true(store_visit_page(store, viewer, &filter, &cursor, 0, dump_job, out, NULL));
        g_autoptr(GPtrArray) matches = store_search_page(store, viewer, &filter, &search, "run_1", 0, NULL);
        for (guint i = 0; i < matches->len; i++)
            job_dump(((ScriptMatch *)matches->pdata[i])->job, out);
        g_string_append_printf(out, "next %s %s\n", SHOWN(cursor.job), SHOWN(search.job));
    }
    SeriesFilter recent = SERIES_FILTER_INIT;
    recent.recent_us = 20 * SECOND_US;
    assert_true(store_visit_series_of_jobs(store, viewer, &filter, &recent, put_series, out, NULL));
    put_records(out, store_list_mounts(store, viewer, &filter, NULL));
    g_autoptr(GError) error = NULL;
    JobSelector selector = {NULL, (const char *[]){"last", "1", "103", "106_1", "109", "2"}[PICK(6)],
                            UNKNOWN};
    g_autoptr(Job) job = store_load_job(store, viewer, &selector, ALL_PARTS, &error);
    if (job)
        job_dump(job, out);
    else
        g_string_append_printf(out, "%s\n", error->message);
}

static void put_span(void *out, const MountHealthRecord *span)
{
    wire_encode(span, out);
}

static gboolean put_batch(void *out, const RecordBatch *batch, G_GNUC_UNUSED const ReplayPlace *place,
                          G_GNUC_UNUSED GError **error)
{
    put_records(out, g_ptr_array_ref((RecordBatch *)batch));
    return TRUE;
}

static char *answers_of(const StoreFixture *fixture, guint32 seed)
{
    const Viewer *viewers[] = {&store_administrator, USER(1),
                               &(Viewer){2, .coordinated = (const ClusterAccount[]){{"c0", "a1"}, {0}}},
                               &(Viewer){9, .clusters = TEXTS("c0"), .cluster_administrator = TRUE}};
    Store *store = fixture->store;
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree char *jobs = dump_store(store);
    GString *out = g_string_new(jobs);
    for (gsize i = 0; i < G_N_ELEMENTS(viewers); i++) {
        put_lists(out, store, viewers[i], random);
        put_reports(out, store, viewers[i], random);
        put_records(out, store_find_links(store, viewers[i], "b1", "1", NULL));
    }
    assert_true(store_visit_mount_health(store, &(HealthFilter){NULL, DAY(0), DAY(99)}, put_span, out, NULL));
    gsize start = out->len;
    put_records(out, store_open_stays(store, NULL));
    assert_true(store_replay(store,
                             &(ReplayRequest){&store_administrator, &(JobFilter)JOB_FILTER_INIT,
                                              fixture->directory, 1 << 20, put_batch, out},
                             NULL));
    sort_lines_from(out, start);
    return g_string_free(out, FALSE);
}

typedef struct {
    StoreFixture stores[2]; /* SQLite and ClickHouse */
    Upkeep upkeeps[2];
} Pair;

static gboolean go_on(G_GNUC_UNUSED void *context, G_GNUC_UNUSED gint64 duration_us)
{
    return TRUE;
}

/* Each gets the records in an order of its own. */
static Pair pair_new(const RecordBatch *records, GRand *random)
{
    Pair pair = {{{scratch_new()}, store_fixture_new()}, {{.rest = go_on}, {.rest = go_on}}};
    pair.stores[0].store = store_create_with(pair.stores[0].directory, NULL);
    assert_false(on_sqlite());
    for (int i = 0; i < 2; i++)
        must_apply_disordered(pair.stores[i].store, records, random, records->len / 4);
    return pair;
}

static void pair_clear(Pair *pair)
{
    store_fixture_clear(&pair->stores[0]);
    store_fixture_clear(&pair->stores[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, pair_clear)

static void compare(Pair *pair, guint32 seed, const char *sign)
{
    g_autofree char *expected = answers_of(&pair->stores[0], seed),
                    *found = answers_of(&pair->stores[1], seed);
    assert_same_lines(expected, found, seed);
    assert_contains(found, sign);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        /* Each store has roll-ups of its own kind. */
        if (kind != COUNT_ROLLUPS && pair->upkeeps[0].counts[kind] != pair->upkeeps[1].counts[kind])
            fail_msg("seed %u: count %d is " NUMERAL ", not " NUMERAL, seed, kind,
                     pair->upkeeps[1].counts[kind], pair->upkeeps[0].counts[kind]);
    }
}

#define ON_BOTH(pair, call)                                                                                  \
    for (int i = 0; i < 2; i++) {                                                                            \
        g_autoptr(GError) error = NULL;                                                                      \
        Store *store = (pair).stores[i].store;                                                               \
        G_GNUC_UNUSED Upkeep *upkeep = &(pair).upkeeps[i];                                                   \
        call;                                                                                                \
        assert_no_error(error);                                                                              \
    }

/* More can be asked for with $JOBTRAIL_TEST_SEEDS. */
static guint32 count_seeds(guint32 usual)
{
    const char *given = g_getenv("JOBTRAIL_TEST_SEEDS");
    return given ? g_ascii_strtoull(given, NULL, 10) : usual;
}

TEST(a_centres_months_give_equal_answers_also_after_retention_and_erasing)
{
    const Retention retention = {{10 * DAY_US, 30 * DAY_US, 20 * DAY_US, 20 * DAY_US, 25 * DAY_US,
                                  35 * DAY_US, 0, 70 * DAY_US, 40 * DAY_US, 50 * DAY_US},
                                 MINUTE_US};
    for (guint32 seed = 0; seed < count_seeds(1); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RecordBatch) records = record_batch_new();
        for (int number = 0; number < 60; number++)
            add_job(records, random, number);
        g_auto(Pair) pair = pair_new(records, random);
        ON_BOTH(pair, store_assess_for(store, &(Assessor){1, assess}, ASSESS_ALL, UNKNOWN, &error));
        compare(&pair, 3 * seed, "report /");
        ON_BOTH(pair, store_expire(store, &retention, DAY(85), upkeep, &error));
        ON_BOTH(pair, store_reclaim(store, upkeep, &error));
        ON_BOTH(pair, store_apply(store, records, &error));
        ON_BOTH(pair, store_expire(store, &retention, DAY(85), &(Upkeep){.rest = go_on}, &error));
        ON_BOTH(pair, store_reclaim(store, upkeep, &error));
        compare(&pair, 3 * seed + 1, "samples-thinned");
        ON_BOTH(pair, store_erase(store, &(ErasedUser){"u2", UNKNOWN}, upkeep, &error));
        compare(&pair, 3 * seed + 2, "u1");
    }
}

/* The second half has ids of the first again, and each batch repeats its records in reverse. */
TEST(jobs_from_the_past_that_are_assessed_with_their_batch_give_equal_answers)
{
    const Assessor assessor = {1, assess};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(Pair) pair = {{{scratch_new()}, store_fixture_new()}};
    pair.stores[0].store = store_create_with(pair.stores[0].directory, NULL);
    for (int half = 0; half < 2; half++) {
        g_autoptr(RecordBatch) records = record_batch_new();
        for (int number = 33 * half; number < 33 + 24 * half; number++)
            add_job(records, random, number);
        for (guint left = records->len; left > 0; left--)
            g_ptr_array_add(records, record_ref(records->pdata[left - 1]));
        ON_BOTH(pair, store_apply_past(store, records, &assessor, &error));
        for (int i = 0; i <= half; i++) /* ClickHouse has nothing left to assess after the first */
            assert_true(store_assess_for(pair.stores[i].store, &assessor, ASSESS_CHANGED, UNKNOWN, NULL));
        compare(&pair, half, "findings ");
    }
}

static gboolean apply_batch(void *store, const RecordBatch *batch, G_GNUC_UNUSED const ReplayPlace *place,
                            GError **error)
{
    return store_apply(store, batch, error);
}

static void move(Pair *pair)
{
    g_autoptr(GError) error = NULL;
    Store *source = pair->stores[0].store, *target = pair->stores[1].store;
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = TRUE;
    if (store_replay(source,
                     &(ReplayRequest){&store_administrator, &filter, pair->stores[0].directory, 1 << 20,
                                      apply_batch, target},
                     &error) &&
        store_move_remains(source, target, &error))
        store_assess_for(target, &(Assessor){1, assess}, ASSESS_ALL, UNKNOWN, &error);
    assert_no_error(error);
}

/* The second move finds jobs in ClickHouse that SQLite has removed since the first. */
TEST(a_move_takes_along_what_removed_jobs_have_left_and_counts_it_once)
{
    const Retention retention = {.keep_us[DATA_JOBS] = 50 * DAY_US};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RecordBatch) records = record_batch_new(), none = record_batch_new();
    for (int number = 0; number < 48; number++)
        add_job(records, random, number);
    g_auto(Pair) pair = pair_new(none, random);
    Store *source = pair.stores[0].store;
    must_apply(source, records);
    assert_true(store_assess_for(source, &(Assessor){1, assess}, ASSESS_ALL, UNKNOWN, NULL));
    for (int day = 75; day <= 90; day += 15) {
        assert_true(store_expire(source, &retention, DAY(day), &(Upkeep){.rest = go_on}, NULL));
        move(&pair);
    }
    ON_BOTH(pair, store_apply(store, records, &error));
    ON_BOTH(pair, store_assess_for(store, &(Assessor){1, assess}, ASSESS_ALL, UNKNOWN, &error));
    ON_BOTH(pair, store_expire(store, &retention, DAY(90), &(Upkeep){.rest = go_on}, &error));
    ON_BOTH(pair, store_reclaim(store, upkeep, &error));
    compare(&pair, 1, "report /");
    ON_BOTH(pair, store_erase(store, &(ErasedUser){"u1", UNKNOWN}, upkeep, &error));
    compare(&pair, 2, "u2");
}

TEST(records_that_collide_give_equal_answers)
{
    for (guint32 seed = 0; seed < count_seeds(1); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RecordBatch) records = record_batch_new();
        for (guint i = 0; i < 150; i++)
            g_ptr_array_add(records, chaotic_record(random));
        g_auto(Pair) pair = pair_new(records, random);
        ON_BOTH(pair, store_assess_for(store, &(Assessor){1, assess}, ASSESS_ALL, UNKNOWN, &error));
        compare(&pair, seed, "job_state");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_centres_months_give_equal_answers_also_after_retention_and_erasing),
        cmocka_unit_test(jobs_from_the_past_that_are_assessed_with_their_batch_give_equal_answers),
        cmocka_unit_test(a_move_takes_along_what_removed_jobs_have_left_and_counts_it_once),
        cmocka_unit_test(records_that_collide_give_equal_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
