#include "unit.h"

#include <string.h>

#include "base/list.h"
#include "record/json.h"
#include "record/schema.h"
#include "record/wire.h"
#include "record/wire_plain.h"

static void *filled_record(RecordKind kind, const char *text)
{
    void *record = record_new(kind);
    gint64 number = G_MAXINT64;
    for (const Field *field = record_schema(kind)->fields; field->name; field++) {
        if (field_is_number(field))
            FIELD_NUMBER(record, field) = field->type == FIELD_INTEGER ? (number = -number / 3) : 1;
        else if (field->type == FIELD_STRING)
            FIELD_TEXT(record, field) = g_strdup(text);
        else if (field->type == FIELD_BYTES)
            FIELD_DATA(record, field) = g_bytes_new(text, strlen(text));
        else
            FIELD_DATA(record, field) = LIST("[", text, "");
    }
    return record;
}

static void assert_round_trip(const void *record)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    wire_encode(record, line);
    assert_ptr_equal(strchr(line->str, '\n'), line->str + line->len - 1);
    auto_record Record *decoded = wire_decode(line->str, line->len, &error);
    assert_no_error(error);
    if (!record_equal(record, decoded))
        fail_msg("changed on the way: %s", line->str);
}

TEST(every_field_survives_exactly)
{
    const char *texts[] = {"", "plain", "q\"b\\n\n\t\x01\x7f", "caf\xc3\xa9", "caf\xe9\xff", "\xed\xa0\x80"};
    for (RecordKind kind = 0; kind < RECORD_FOREIGN; kind++) {
        auto_record Record *empty = record_new(kind);
        assert_round_trip(empty);
        for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
            auto_record Record *record = filled_record(kind, texts[i]);
            assert_false(record_equal(record, empty));
            assert_round_trip(record);
        }
    }
}

TEST(any_bytes_survive_at_any_offset)
{
    const char *const starts[] = {"", "\xc3", "\xe0\x80", "\xed", "\xef\xbf", "\xf0\x9f\x98", "\xf4\x90\x80"};
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
        for (guint number = 0; number < 256 * 10; number++) {
            g_autoptr(GString) text = g_string_new_len("0123456789", number / 256);
            g_string_append_c(g_string_append(text, starts[i]), (char)number);
            auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
            submission->script = g_bytes_new(text->str, text->len);
            g_string_append(text, "0123456789");
            submission->environment = list_new(text->str, text->len);
            assert_round_trip(submission);
        }
    }
}

TEST(a_script_with_nul_bytes_is_readable_beside_its_base64)
{
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->script = g_bytes_new("a\0b", 3);
    assert_round_trip(submission);
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(submission, line);
    assert_string_equal(line->str, "{\"v\":1,\"kind\":\"submission\",\"script\":\"a\xef\xbf\xbd"
                                   "b\",\"script_base64\":\"YQBi\"}\n");
}

TEST(what_a_later_release_adds_is_ignored_or_kept)
{
    const char *text =
        "{\"v\":1,\"kind\":\"job_state\",\"job\":\"7\",\"colour\":[1],\"state\":\"melted\"}\n\n"
        "{\"v\":1,\"kind\":\"weather\",\"job\":\"7\"}\n";
    g_autoptr(RecordBatch) batch = record_batch_new();
    assert_true(wire_decode_lines(text, strlen(text), batch, NULL));
    assert_int_equal(batch->len, 2);
    const JobStateRecord *known = batch->pdata[0];
    assert_string_equal(known->head.job, "7");
    assert_true(known->state == UNKNOWN);
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(batch->pdata[1], line);
    assert_string_equal(line->str, "{\"v\":1,\"kind\":\"weather\",\"job\":\"7\"}\n");
}

TEST(a_bad_line_is_named)
{
    const char *cases[][2] = {
        {"{\"v\":1,\"kind\":\"gap\"}\n{\"v\":1,", "line 2: not a record"},
        {"[]", "lacks"},
        {"{\"v\":1,\"kind\":\"gap\",\"new\":[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]}", "nested more than 16 deep"},
        {"{\"v\":1,\"kind\":\"gap\",\"count\":\"3\"}", "\"count\" of a gap record has the wrong type"},
        {"{\"v\":1,\"kind\":\"process\",\"arguments\":[1]}", "\"arguments\""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RecordBatch) batch = record_batch_new();
        g_autoptr(GError) error = NULL;
        assert_false(wire_decode_lines(cases[i][0], strlen(cases[i][0]), batch, &error));
        assert_error_contains(error, cases[i][1]);
    }
}

/* Returns whether the short cut took the line. */
static gboolean assert_decoders_agree(const GString *text)
{
    g_autoptr(GBytes) exact = g_bytes_new(text->str, text->len); /* so that a read past its end shows */
    auto_record Record *quick = wire_decode_plain(g_bytes_get_data(exact, NULL), text->len);
    auto_record Record *thorough = quick ? wire_decode_any(text->str, text->len, NULL) : NULL;
    if (quick && !(thorough && record_equal(quick, thorough)))
        fail_msg("jansson reads it otherwise: %s", text->str);
    return quick != NULL;
}

static void mutate(GString *line, GRand *random)
{
    const char *const words[] = {"\"",
                                 "\\",
                                 ",",
                                 ":",
                                 "[",
                                 "]",
                                 "}",
                                 "-",
                                 "0",
                                 "9",
                                 ".5",
                                 "e1",
                                 " ",
                                 "\n",
                                 "null",
                                 "true",
                                 "\\u0000",
                                 "\\u0041",
                                 "\\u00e9",
                                 "\\u00g1",
                                 "\xc3",
                                 "\xff",
                                 "\xed\xa0\x80",
                                 "\xef\xbf\xbf",
                                 "_base64",
                                 ",\"v\":2",
                                 ",\"kind\":\"gap\"",
                                 ",\"job\":\"again\"",
                                 ",\"job_base64\":\"YQ==\"",
                                 ",\"new\":[\"a\"]",
                                 ",\"new\":-7",
                                 ",\"\":1"};
    gssize at = g_rand_int_range(random, 0, (int)line->len);
    const char *comma = strchr(line->str + at, ',');
    at = comma && g_rand_boolean(random) ? comma - line->str : at;
    gssize length = g_rand_int_range(random, 1, 4);
    if (g_rand_int_range(random, 0, 3) == 0)
        g_string_erase(line, at, MIN(length, (gssize)line->len - at));
    else
        g_string_insert(line, at, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]);
}

TEST(the_short_cut_reads_what_it_takes_as_jansson_does)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    guint taken = 0, rounds = 3000;
    for (RecordKind kind = 0; kind < RECORD_FOREIGN; kind++) {
        auto_record Record *record = filled_record(kind, "q\"\\\n\t\x1b caf\xc3\xa9");
        g_autoptr(GString) line = g_string_new(NULL);
        wire_encode(record, line);
        assert_true(assert_decoders_agree(line));
        for (guint round = 0; round < rounds; round++) {
            g_autoptr(GString) changed = g_string_new(line->str);
            for (int count = g_rand_int_range(random, 1, 3); count > 0; count--)
                mutate(changed, random);
            taken += assert_decoders_agree(changed);
        }
        while (line->len > 1)
            assert_decoders_agree(g_string_truncate(line, line->len - 1));
    }
    assert_in_range(taken, rounds, rounds * RECORD_FOREIGN * 3 / 4);
}

TEST(integers_are_exact_up_to_64_bits_and_refused_beyond)
{
    const struct {
        const char *text;
        gboolean valid;
        gint64 value;
    } cases[] = {{"9223372036854775807", TRUE, G_MAXINT64},
                 {"-9223372036854775807", TRUE, -G_MAXINT64},
                 {"-0", TRUE, 0},
                 {"9223372036854775808"},
                 {"18446744073709551617"},
                 {"01"},
                 {"-"},
                 {"1.0"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = g_strdup_printf("{\"v\":1,\"kind\":\"gap\",\"count\":%s}", cases[i].text);
        auto_record GapRecord *gap = wire_decode(line, strlen(line), NULL);
        assert_true(cases[i].valid ? gap && gap->count == cases[i].value : !gap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_survives_exactly),
        cmocka_unit_test(any_bytes_survive_at_any_offset),
        cmocka_unit_test(a_script_with_nul_bytes_is_readable_beside_its_base64),
        cmocka_unit_test(what_a_later_release_adds_is_ignored_or_kept),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(the_short_cut_reads_what_it_takes_as_jansson_does),
        cmocka_unit_test(integers_are_exact_up_to_64_bits_and_refused_beyond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
