#include "store_fixture.h"

#include "sink/skew.h"

#define YEAR (365 * 86400)

/* A node, on which the right time is `now` seconds into the story. */
typedef struct {
    char *directory;
    const char *boot;
    gint64 now;
    gint64 ahead; /* seconds */
    gint64 booted;
    Skew *skew;
} Node;

static ClockReading reading(const Node *node)
{
    return (ClockReading){STORY_START_US + (node->now + node->ahead) * SECOND_US,
                          (node->now - node->booted) * SECOND_US};
}

/* Like SIGKILL, this lets the last one save nothing more. */
static void start_agent(Node *node)
{
    g_autofree char *path = g_build_filename(node->directory, "clock.json", NULL);
    g_autofree char *saved = NULL;
    g_file_get_contents(path, &saved, NULL, NULL);
    g_clear_pointer(&node->skew, skew_close);
    g_file_set_contents(path, saved ? saved : "", -1, NULL);
    node->skew = skew_open(path, node->boot, reading(node));
}

static Node node_new(gint64 ahead)
{
    Node node = {scratch_new(), "first", 100, ahead};
    start_agent(&node);
    return node;
}

static void node_clear(Node *node)
{
    skew_close(node->skew);
    scratch_clear(&node->directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Node, node_clear)

static void pass_time(Node *node, gint64 seconds)
{
    node->now += seconds;
    skew_observe(node->skew, reading(node));
}

static void ask_server(Node *node, gint64 noise)
{
    skew_measure(node->skew, reading(node), STORY_START_US + (node->now + noise) * SECOND_US, reading(node));
}

/* Returns the time by the node's clock. */
static gint64 begin_stay(Node *node)
{
    pass_time(node, 10);
    gint64 first_seen = node->now + node->ahead;
    pass_time(node, 10);
    return first_seen;
}

static RecordBatch *correct(const Node *node, void *record)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, record);
    return skew_correct(node->skew, batch);
}

static gint64 sent_start(const Node *node, gint64 first_seen)
{
    g_autoptr(RecordBatch) sent =
        correct(node, record_from_text("sample job=7 node=a first_seen=%d time=0", (int)first_seen));
    return (((Record *)sent->pdata[0])->first_seen_us - STORY_START_US) / SECOND_US;
}

TEST(a_shift_holds_through_noise_and_restarts)
{
    const gint64 errors[] = {0, 180, -180, 7200, -7200, 9 * YEAR, -50 * YEAR};
    for (gsize i = 0; i < G_N_ELEMENTS(errors); i++) {
        g_auto(Node) node = node_new(errors[i]);
        assert_false(skew_observe(node.skew, reading(&node)));
        gint64 stay = begin_stay(&node);
        ask_server(&node, 0);
        assert_int_equal(sent_start(&node, stay), 110);
        start_agent(&node);
        ask_server(&node, 3);
        assert_int_equal(sent_start(&node, stay), 110);
    }
}

TEST(a_stay_keeps_its_shift_when_the_clock_is_set_back_over_it)
{
    g_auto(Node) node = node_new(600);
    gint64 before = begin_stay(&node);
    ask_server(&node, 0);
    assert_int_equal(sent_start(&node, before), 110);
    node.ahead = 0;
    assert_false(skew_observe(node.skew, reading(&node)));
    ask_server(&node, 0);
    pass_time(&node, 585);
    gint64 after = begin_stay(&node);
    start_agent(&node);
    pass_time(&node, 1);
    assert_int_equal(sent_start(&node, before), 110);
    assert_int_equal(sent_start(&node, after), 715);
}

TEST(a_clock_that_is_mended_before_any_server_answers_is_still_corrected)
{
    g_auto(Node) node = node_new(-20 * YEAR);
    gint64 before = begin_stay(&node);
    node.ahead = 0;
    start_agent(&node);
    gint64 after = begin_stay(&node);
    ask_server(&node, 0);
    assert_int_equal(sent_start(&node, before), 110);
    assert_int_equal(sent_start(&node, after), 130);
}

TEST(a_clock_that_goes_wrong_leaves_running_stays_alone)
{
    g_auto(Node) node = node_new(0);
    ask_server(&node, 0);
    pass_time(&node, 86400);
    gint64 before = begin_stay(&node);
    node.ahead = -3600;
    start_agent(&node);
    gint64 after = begin_stay(&node);
    ask_server(&node, 0);
    assert_int_equal(sent_start(&node, before), 86400 + 110);
    assert_int_equal(sent_start(&node, after), 86400 + 130);
}

TEST(drift_shifts_only_later_stays)
{
    g_auto(Node) node = node_new(0);
    gint64 before = begin_stay(&node);
    ask_server(&node, 0);
    assert_int_equal(sent_start(&node, before), 110);
    pass_time(&node, 1000);
    ask_server(&node, 45);
    gint64 after = begin_stay(&node);
    assert_int_equal(sent_start(&node, before), 110);
    assert_int_equal(sent_start(&node, after), 1130 + 45);
}

TEST(records_from_before_a_reboot_keep_that_boots_shift)
{
    g_auto(Node) node = node_new(-600);
    ask_server(&node, 0);
    pass_time(&node, 86400);
    gint64 before = begin_stay(&node);
    node.boot = "second";
    node.booted = node.now;
    node.ahead = 0;
    start_agent(&node);
    ask_server(&node, 0);
    assert_int_equal(sent_start(&node, before), 86400 + 110);
}

TEST(moments_are_shifted_but_not_durations_or_the_schedulers_word)
{
    g_auto(Node) node = node_new(1000);
    ask_server(&node, 0);
    g_autoptr(RecordBatch) sent = correct(
        &node, record_from_text("node_totals job=7 node=a first_seen=1100 time=1102 ended=1101 cpu=5 run=9"));
    auto_record void *expected =
        record_from_text("node_totals job=7 node=a first_seen=100 time=102 ended=101 cpu=5 run=9");
    assert_string_equal(((GapRecord *)sent->pdata[0])->cause, "clock-wrong");
    assert_true(record_equal(sent->pdata[1], expected));

    g_autoptr(RecordBatch) queue =
        correct(&node, record_from_text("job_state job=7 scheduler=slurm submitted=1100"));
    g_autoptr(RecordBatch) login =
        correct(&node, record_from_text("job_state job=7 scheduler=login submitted=1100"));
    assert_int_equal(((JobStateRecord *)queue->pdata[0])->submitted_us, STORY_START_US + 1100 * SECOND_US);
    assert_int_equal(((JobStateRecord *)login->pdata[0])->submitted_us, STORY_START_US + 100 * SECOND_US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shift_holds_through_noise_and_restarts),
        cmocka_unit_test(a_stay_keeps_its_shift_when_the_clock_is_set_back_over_it),
        cmocka_unit_test(a_clock_that_is_mended_before_any_server_answers_is_still_corrected),
        cmocka_unit_test(a_clock_that_goes_wrong_leaves_running_stays_alone),
        cmocka_unit_test(drift_shifts_only_later_stays),
        cmocka_unit_test(records_from_before_a_reboot_keep_that_boots_shift),
        cmocka_unit_test(moments_are_shifted_but_not_durations_or_the_schedulers_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
