/* Chunks of samples, differences between environments, and aliases. */
#include "seeded.h"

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
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    int style = g_rand_int_range(random, 0, 4);
    SampleRow row = {random_value(random, 2)};
    for (int count = g_rand_int_range(random, 1, 40); count > 0; count--) {
        row.time_us += g_rand_int_range(random, 1, 50);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            row.values[metric] = random_value(random, (style + metric) % 4);
        g_array_append_val(rows, row);
    }
    return rows;
}

/* The rows of all its pieces together, or NULL. */
static GArray *unpack(const void *data, gsize size)
{
    g_autoptr(GBytes) packed = g_bytes_new(data, size);
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    if (!pieces_split(packed, pieces) || !pieces_join((Piece *)pieces->data, pieces->len, rows))
        return NULL;
    return g_steal_pointer(&rows);
}

static void append_rows(GString *packed, const GArray *rows, guint first, guint count)
{
    piece_append(packed, &(Series){.step = "0",
                                   .task = -3,
                                   .source = UNKNOWN,
                                   .subject = "",
                                   .rows = &g_array_index(rows, SampleRow, first),
                                   .count = count});
}

TEST(any_samples_survive_in_pieces_that_overlap)
{
    g_autoptr(GRand) random = seeded_random(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GArray) rows = random_rows(random);
        g_autoptr(GString) packed = g_string_new(NULL);
        guint middle = g_rand_int_range(random, 0, (int)rows->len);
        append_rows(packed, rows, middle, rows->len - middle);
        append_rows(packed, rows, 0, middle + 1);
        g_autoptr(GArray) decoded = unpack(packed->str, packed->len);
        assert_int_equal(decoded->len, rows->len);
        assert_memory_equal(decoded->data, rows->data, rows->len * sizeof(SampleRow));
    }
}

/* Counters that grow by about the same each time, with readings that are missing. */
static void add_counting_rows(GArray *rows, GRand *random)
{
    SampleRow sum = {0};
    gint64 step = g_rand_int_range(random, 1, G_MAXINT32), scale = g_rand_boolean(random) ? 1 : 4096;
    for (int count = g_rand_int_range(random, 1, 60); count > 0; count--) {
        sum.time_us += 10 * SECOND_US + g_rand_int_range(random, -500, 500);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            sum.values[metric] += (step + g_rand_int_range(random, 0, metric + 1)) * scale;
        SampleRow row = sum;
        row.values[g_rand_int_range(random, 0, METRIC_COUNT)] = UNKNOWN;
        g_array_append_val(rows, row);
    }
}

TEST(series_that_are_mixed_in_one_chunk_each_come_back_whole)
{
    const Series series[] = {
        {.task = UNKNOWN, .source = UNKNOWN},
        {.step = "0", .task = UNKNOWN, .source = UNKNOWN},
        {.step = "0", .task = 0, .source = UNKNOWN},
        {.task = UNKNOWN, .source = SOURCE_GPU, .subject = "\xff"},
    };
    for (guint32 turn = 0; turn < 100; turn++) {
        g_autoptr(GRand) random = seeded_random(turn);
        GArray *rows[G_N_ELEMENTS(series)];
        GString *packed = g_string_new(NULL);
        for (gsize i = 0; i < G_N_ELEMENTS(series); i++) {
            add_counting_rows(rows[i] = g_array_new(FALSE, FALSE, sizeof(SampleRow)), random);
            Series part = series[i];
            for (guint first = 0; first < rows[i]->len; first += part.count) {
                part.rows = &g_array_index(rows[i], SampleRow, first);
                part.count = g_rand_int_range(random, 1, (int)(rows[i]->len - first) + 1);
                g_autoptr(GString) piece = g_string_new(NULL);
                piece_append(piece, &part);
                g_string_insert_len(packed, g_rand_boolean(random) ? 0 : -1, piece->str, (gssize)piece->len);
            }
        }
        g_autoptr(GBytes) chunk = g_string_free_to_bytes(packed);
        g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
        assert_true(pieces_split(chunk, pieces));
        pieces_sort(pieces);
        for (guint i = 0, first = 0; i < G_N_ELEMENTS(series);
             first += pieces_of_series(pieces, first), i++) {
            const Piece *piece = &g_array_index(pieces, Piece, first);
            g_autoptr(GArray) expected = rows[i], found = g_array_new(FALSE, FALSE, sizeof(SampleRow));
            assert_true(pieces_join(piece, pieces_of_series(pieces, first), found));
            assert_true(piece->series.task == series[i].task && piece->series.source == series[i].source);
            assert_int_equal(found->len, expected->len);
            assert_memory_equal(found->data, expected->data, found->len * sizeof(SampleRow));
        }
    }
}

/* Step "b" with two rows, at 10 and 13. Only the second has the first metric: 3, scaled by 16. Then a metric
 * of a later release. */
static const guint8 fixed_piece[] = {1,    'b',  0,    20,   2, 18, 6, 0x81, 0x80, 0x80, 0x80, 0x80,
                                     0x80, 0x80, 0x80, 0x40, 6, 16, 0, 1,    6,    0,    2,    2};

TEST(metrics_that_a_piece_lacks_are_unknown_and_later_ones_are_passed_over)
{
    g_autoptr(GArray) rows = unpack(fixed_piece, sizeof fixed_piece);
    const SampleRow *row = (SampleRow *)rows->data;
    assert_int_equal(rows->len, 2);
    assert_int_equal(row[0].time_us, 10);
    assert_int_equal(row[1].time_us, 13);
    assert_int_equal(row[0].values[0], UNKNOWN);
    assert_int_equal(row[1].values[0], 48);
    assert_int_equal(row[1].values[METRIC_COUNT - 1], UNKNOWN);
}

TEST(a_cut_or_impossible_piece_is_refused)
{
    for (gsize size = 1; size < sizeof fixed_piece; size++)
        assert_null(unpack(fixed_piece, size));
    assert_null(unpack("\x00\x00\xff\xff\xff\xff\x0f\x01\x00", 9));
    assert_null(unpack("\x00\x00\x00\x01\x00", 5));
    assert_null(unpack("\x00\x00\x02\x05\x02\x01\x08\x00\x00", 9));
    assert_null(unpack("\x00\x00\x02\x04\x02\x01\x00\x00", 8));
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
    g_autoptr(GRand) random = seeded_random(2);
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
        cmocka_unit_test(any_samples_survive_in_pieces_that_overlap),
        cmocka_unit_test(series_that_are_mixed_in_one_chunk_each_come_back_whole),
        cmocka_unit_test(metrics_that_a_piece_lacks_are_unknown_and_later_ones_are_passed_over),
        cmocka_unit_test(a_cut_or_impossible_piece_is_refused),
        cmocka_unit_test(an_hour_starts_on_the_hour_before_the_epoch_too),
        cmocka_unit_test(any_environment_survives_as_a_difference_from_any_other),
        cmocka_unit_test(a_difference_holds_only_what_is_new_and_is_checked),
        cmocka_unit_test(waiting_tasks_cover_their_indices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
