#include "unit.h"

#include <sys/stat.h>

#include "program/settings.h"
#include "sink/choice.h"
#include "sink/label.h"
#include "store/store.h"

#define INFLUXDB "type = influxdb\nurl = http://127.0.0.1:1\n"

static Config *load(const char *directory, const char *lines)
{
    g_autofree char *text = g_strconcat("[sink.one]\n", lines, "\n", NULL);
    g_autofree char *path = scratch_write(directory, "jobtrail.conf", text, -1);
    g_autoptr(GError) error = NULL;
    Config *config = settings_load(path, &error);
    assert_no_error(error);
    return config;
}

static void write_secret(const char *directory, const char *name, const char *text, mode_t mode)
{
    g_autofree char *path = scratch_write(directory, name, text, -1);
    assert_int_equal(chmod(path, mode), 0);
}

TEST(a_wrong_section_is_refused_with_its_cure_and_without_its_secret)
{
    static const char *const cases[][2] = {
        {"type = influxdb", "set url"},
        {INFLUXDB "database = a\nbucket = b", "one destination"},
        {INFLUXDB "retention_policy = a", "one destination"},
        {INFLUXDB "records = sample environment", "\"environment\" (write all, or some of: job_state"},
        {INFLUXDB "records = ,", "no records called \",\""},
        {INFLUXDB "listen = 127.0.0.1:1", "listen is a key of prometheus sinks"},
        {INFLUXDB "user = a", "go together"},
        {INFLUXDB "user = a:hunter2\npassword_file = private", "colon"},
        {INFLUXDB "user = a\npassword_file = private\ntoken_file = private", "two ways"},
        {INFLUXDB "token_file = public", "chmod 600"},
        {INFLUXDB "token_file = absent", "cannot read"},
        {INFLUXDB "token_file = empty", "is empty (put the secret on its first line)"},
        {INFLUXDB "token_file = odd", "not printable"},
        {"type = influxdb\nurl = http://a:hunter2@127.0.0.1:1", "no user or password"},
        {"type = influxdb\nurl = http://127.0.0.1:1/write?u=a&p=hunter2", "use password_file"},
        {"type = prometheus\nlisten = 7789", "write HOST:PORT"},
        {"type = prometheus\nlisten = 127.0.0.1:0\nkey_file = private", "go together"},
        {"type = store\nrecords = job", "no records called \"job\""},
        {"type = server\nrecords = samples", "no records called \"samples\""},
        {"type = sgas\nrecords = sample", "some of: job)"},
    };
    auto_scratch char *directory = scratch_new();
    write_secret(directory, "private", "hunter2\n", 0600);
    write_secret(directory, "public", "hunter2\n", 0644);
    write_secret(directory, "empty", " \n\n", 0600);
    write_secret(directory, "odd", "hunter2\x01\n", 0600);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Config) config = load(directory, cases[i][0]);
        g_autoptr(GError) error = NULL;
        const SinkType *type = sink_type_of(config, "sink.one", &error);
        assert_null(type ? type->open(&(SinkSettings){config, "sink.one", directory}, &error) : NULL);
        assert_error_contains(error, cases[i][1]);
        assert_null(g_strrstr(error->message, "hunter2"));
    }
}

TEST(a_store_takes_only_the_chosen_kinds)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Config) config = load(directory, "type = store\nrecords = Job_State, gap");
    g_autoptr(RecordBatch) batch = record_batch_new();
    const RecordKind kinds[] = {RECORD_SUBMISSION, RECORD_JOB_STATE};
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        Record *record = record_new(kinds[i]);
        record->cluster = g_strdup("test");
        record->job = g_strdup(record_choice_takes(CHOICE_OF(RECORD_JOB_STATE), record) ? "taken" : "left");
        record->time_us = G_TIME_SPAN_DAY;
        g_ptr_array_add(batch, record);
    }
    JobStateRecord *running = batch->pdata[1];
    running->source = STATE_FROM_QUEUE;
    running->state = JOB_RUNNING;
    running->submitted_us = G_TIME_SPAN_DAY;
    void *sink = store_sink.open(&(SinkSettings){config, "sink.one", directory}, NULL);
    assert_int_equal(store_sink.deliver(sink, batch, NULL), SINK_DELIVERED);
    store_sink.close(sink);

    g_autoptr(Store) store = store_open(directory, STORE_READ, NULL);
    const Viewer viewer = {.administrator = TRUE};
    g_autoptr(Job) taken = store_load_job(store, &viewer, &(JobSelector){NULL, "taken", UNKNOWN}, 0, NULL);
    assert_non_null(taken);
    assert_null(store_load_job(store, &viewer, &(JobSelector){NULL, "left", UNKNOWN}, 0, NULL));
}

TEST(long_labels_are_cut_between_characters_and_stay_distinct)
{
    g_autoptr(GString) text = g_string_new("x");
    while (text->len < 5000)
        g_string_append(text, "é");
    g_autoptr(GString) one = g_string_new(NULL);
    g_autoptr(GString) other = g_string_new(NULL);
    label_append(one, text->str, "");
    label_append(other, g_string_append_c(text, 'x')->str, "");
    assert_true(g_utf8_validate(one->str, -1, NULL));
    assert_in_range(one->len, 256, 300);
    assert_string_not_equal(one->str, other->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_section_is_refused_with_its_cure_and_without_its_secret),
        cmocka_unit_test(a_store_takes_only_the_chosen_kinds),
        cmocka_unit_test(long_labels_are_cut_between_characters_and_stay_distinct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
