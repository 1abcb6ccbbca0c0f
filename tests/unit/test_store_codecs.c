/* Chunks of samples, differences between environments, and aliases. */
#include "unit.h"

#include "base/clock.h"
#include "base/compress.h"
#include "base/list.h"
#include "base/units.h"
#include "store/alias.h"
#include "store/chunk.h"
#include "store/difference.h"

static gint64 random_value(GRand *random, int style)
{
    const gint64 edges[] = {UNKNOWN, UNKNOWN + 1, G_MAXINT64, -1, 0, 1, -4096};
    switch (style) {
    case 0:
        return UNKNOWN;
    case 1:
        return edges[g_rand_int_range(random, 0, G_N_ELEMENTS(edges))];
    case 2:
        return (gint64)g_rand_int_range(random, -1000, 1000) * 4096;
    default:
        return (gint64)((guint64)g_rand_int(random) << 32 | g_rand_int(random));
    }
}

static GArray *random_rows(GRand *random)
{
    GArray *rows = chunk_rows_new();
    auto_record SampleRecord *sample = record_new(RECORD_SAMPLE);
    int style = g_rand_int_range(random, 0, 4);
    for (int count = g_rand_int_range(random, 1, 40); count > 0; count--) {
        sample->head.time_us = g_rand_int_range(random, -50, 50);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            sample->values[metric] = random_value(random, (style + metric) % 4);
        chunk_rows_add(rows, sample);
    }
    return rows;
}

TEST(any_samples_survive_a_chunk)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GArray) rows = random_rows(random);
        g_autoptr(GBytes) chunk = chunk_encode(rows);
        g_autoptr(GArray) decoded = chunk_decode(chunk);
        assert_int_equal(decoded->len, rows->len);
        assert_memory_equal(decoded->data, rows->data, rows->len * sizeof(ChunkRow));
    }
}

static GArray *decode_plain(const void *plain, gsize size)
{
    g_autoptr(GBytes) chunk = compress_bytes(plain, size);
    return chunk_decode(chunk);
}

/* Two rows of two columns: times 10 and 13; then a metric that only the second has, 3 shifted by 4. */
static const guint8 fixed_chunk[] = {2, 2, 1, 0, 20, 6, 2, 0, 1, 8, 6};

TEST(a_chunk_with_fewer_metrics_reads_as_unknown)
{
    g_autoptr(GArray) rows = decode_plain(fixed_chunk, sizeof fixed_chunk);
    const ChunkRow *row = (ChunkRow *)rows->data;
    assert_int_equal(rows->len, 2);
    assert_int_equal(row[0].time_us, 10);
    assert_int_equal(row[1].time_us, 13);
    assert_int_equal(row[0].values[0], UNKNOWN);
    assert_int_equal(row[1].values[0], 48);
    assert_int_equal(row[1].values[METRIC_COUNT - 1], UNKNOWN);
}

TEST(a_cut_or_impossible_chunk_is_refused)
{
    for (gsize size = 0; size < sizeof fixed_chunk; size++)
        assert_null(decode_plain(fixed_chunk, size));
    assert_null(decode_plain("\xff\xff\xff\xff\x0f\x01", 6));
    assert_null(decode_plain("\x01\x01\x01\x80\x01\x00", 6));
}

TEST(an_hour_starts_on_the_hour_before_the_epoch_too)
{
    assert_int_equal(chunk_hour(HOUR_US - 1), 0);
    assert_int_equal(chunk_hour(HOUR_US), 1);
    assert_int_equal(chunk_hour(-1), -1);
}

/* Few letters, so that variables repeat, are empty, and may lack their last NUL. */
static GBytes *random_environment(GRand *random)
{
    GString *text = g_string_new(NULL);
    for (int size = g_rand_int_range(random, 0, 60); size > 0; size--)
        g_string_append_c(text, "a=\xff"[g_rand_int_range(random, 0, 4)]);
    return g_string_free_to_bytes(text);
}

TEST(any_environment_survives_as_a_difference_from_any_other)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GBytes) first = random_environment(random);
        g_autoptr(GBytes) second = random_environment(random);
        g_autoptr(DifferenceBase) base = difference_base_new(first);
        g_autoptr(GBytes) difference = difference_make(base, second, KIB);
        g_autoptr(GBytes) restored = difference_apply(first, difference, KIB);
        assert_true(restored && g_bytes_equal(restored, second));
    }
}

TEST(a_difference_holds_only_what_is_new_and_is_checked)
{
    g_autoptr(GBytes) first = LIST("A=1", "B=2", "C=3");
    g_autoptr(GBytes) second = LIST("B=2", "C=3", "N=", "A=1");
    g_autoptr(DifferenceBase) base = difference_base_new(first);
    g_autoptr(GBytes) difference = difference_make(base, second, KIB);
    const guint8 expected[] = {17, 4, 6, 'N', '=', 0, 9, 0};
    assert_int_equal(g_bytes_get_size(difference), sizeof expected);
    assert_memory_equal(g_bytes_get_data(difference, NULL), expected, sizeof expected);

    assert_null(difference_make(base, second, sizeof expected - 1));
    g_autoptr(GBytes) shorter = LIST("A=1", "B=2");
    g_autoptr(GBytes) cut = g_bytes_new(expected, 4);
    assert_null(difference_apply(shorter, difference, KIB));
    assert_null(difference_apply(first, cut, KIB));
    assert_null(difference_apply(first, difference, g_bytes_get_size(second) - 1));
}

TEST(waiting_tasks_cover_their_indices)
{
    const struct {
        const char *waiting, *task;
        gboolean covered;
    } cases[] = {
        {"10_[4-9]", "10_4", TRUE},      {"10_[4-9]", "10_9", TRUE},     {"10_[4-9]", "10_3", FALSE},
        {"10_[4-9]", "1_4", FALSE},      {"10_[1,3,5-6]", "10_3", TRUE}, {"10_[0-9:3]", "10_6", TRUE},
        {"10_[0-9:3]", "10_7", FALSE},   {"10_[4-9%2]", "10_2", FALSE},  {"10_[0-9:0]", "10_0", FALSE},
        {"10_[1,3,...]", "10_5", FALSE}, {"10_4", "10_4", FALSE},        {"1", "10_4", FALSE},
        {"10_[4-9]", "10", FALSE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (alias_covers(cases[i].waiting, cases[i].task) != cases[i].covered)
            fail_msg("wrong for %s in %s", cases[i].task, cases[i].waiting);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_samples_survive_a_chunk),
        cmocka_unit_test(a_chunk_with_fewer_metrics_reads_as_unknown),
        cmocka_unit_test(a_cut_or_impossible_chunk_is_refused),
        cmocka_unit_test(an_hour_starts_on_the_hour_before_the_epoch_too),
        cmocka_unit_test(any_environment_survives_as_a_difference_from_any_other),
        cmocka_unit_test(a_difference_holds_only_what_is_new_and_is_checked),
        cmocka_unit_test(waiting_tasks_cover_their_indices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
