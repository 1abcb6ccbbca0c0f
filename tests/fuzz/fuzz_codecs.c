/* The stores' own formats. Whatever is read from any bytes must survive being written and read again. */
#include "fuzz.h"
#include "store/alias.h"
#include "store/chunk.h"
#include "store/clickhouse/entries.h"
#include "store/difference.h"
#include "store/paging.h"

static GArray *join(GBytes *packed)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    if (!pieces_split(packed, pieces) || pieces->len == 0)
        return NULL;
    pieces_sort(pieces);
    return pieces_join((Piece *)pieces->data, pieces_of_series(pieces, 0), rows) ? g_steal_pointer(&rows)
                                                                                 : NULL;
}

static gboolean samples(Input input)
{
    g_autoptr(GBytes) packed = input_exact_bytes(input);
    g_autoptr(GArray) rows = join(packed);
    if (!rows)
        return FALSE;
    GString *piece = g_string_new(NULL);
    piece_append(piece, &(Series){.rows = (SampleRow *)rows->data, rows->len});
    g_autoptr(GBytes) repacked = g_string_free_to_bytes(piece);
    g_autoptr(GArray) again = join(repacked);
    REQUIRE(again && again->len == rows->len);
    REQUIRE(memcmp(again->data, rows->data, rows->len * sizeof(SampleRow)) == 0);
    return TRUE;
}

static void sow_samples(GString *seed)
{
    SampleRow rows[4];
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            rows[i].values[metric] = metric < i + 2 ? (gint64)(4096 * i * metric + i % 2) : UNKNOWN;
        rows[i].time_us = FUZZ_NOW_US + (gint64)i * G_USEC_PER_SEC;
    }
    for (int first = 0; first < 2; first++)
        piece_append(seed, &(Series){NULL, 0, "batch", 1, SOURCE_GPU, "GPU-1", rows + first, 3});
}

/* The base is a line with blanks between its variables. The rest is taken as a difference, and as the other
 * environment. */
static gboolean difference(Input input)
{
    char *variables = input_take_line(&input);
    gsize size = strlen(variables);
    g_autoptr(GBytes) first = g_bytes_new(g_strdelimit(variables, " ", '\0'), size);
    g_autoptr(GBytes) second = input_exact_bytes(input);
    g_autoptr(GBytes) applied = difference_apply(first, second, 4096);
    REQUIRE(!applied || g_bytes_get_size(applied) <= 4096);
    g_autoptr(DifferenceBase) base = difference_base_new(first);
    g_autoptr(GBytes) made = difference_make(base, second, G_MAXINT);
    g_autoptr(GBytes) restored = difference_apply(first, made, input.size);
    REQUIRE(restored && g_bytes_equal(restored, second));
    return applied != NULL;
}

static gboolean packing(Input input)
{
    RecordKind kind = (guchar)*input_take_line(&input) % RECORD_KIND_COUNT;
    g_autoptr(GBytes) bytes = input_exact_bytes(input);
    ByteReader reader = byte_reader(bytes);
    auto_record Record *record = unpack_record(&reader, kind);
    if (reader.failed)
        return FALSE;
    g_autoptr(GString) packed = g_string_new(NULL);
    pack_record(packed, record);
    reader = packed_reader(packed);
    auto_record Record *again = unpack_record(&reader, kind);
    REQUIRE(!reader.failed && reader.left == 0 && record_equal(record, again));
    return TRUE;
}

static void sow_packing(GString *seed)
{
    auto_record SubmissionRecord *record = record_new(RECORD_SUBMISSION);
    record->head.job = g_strdup("24");
    record->head.first_seen_us = -1;
    record->head.time_us = FUZZ_NOW_US;
    record->environment = g_bytes_new_static("A=1\0B=\xff", 8);
    pack_record(g_string_append(seed, "\n"), record);
}

/* ClickHouse's answer to a question about the table of records. */
static gboolean entries(Input input)
{
    static Client client;
    if (!client.servers) {
        g_autoptr(Config) config = fuzz_config("[store]\nurl = http://127.0.0.1:1\n");
        REQUIRE(client_init(&client, config, NULL));
    }
    stand_ins_say(input);
    Answer answer;
    g_autoptr(GArray) found = entries_select(&client, "1", &answer);
    gboolean understood = FALSE;
    for (guint i = 0; i < found->len; i++) {
        Entry *entry = &g_array_index(found, Entry, i);
        g_autofree char *cluster = NULL, *job = NULL;
        touch_text(entry->node);
        understood |= id_split(entry->id, &cluster, &job);
        record_unref(unpack_record(&entry->body, RECORD_GAP));
    }
    answer_clear(&answer);
    return client_end(&client, NULL) && understood;
}

static void sow_entries(GString *seed)
{
    g_autofree char *id = id_of_job("test", "1");
    row_put_text(g_string_append(seed, "200 "), id);
    row_put_text(seed, "n1");
    for (int column = 0; column < 5; column++)
        row_put_number(seed, 1);
    g_autoptr(GString) value = g_string_new(NULL);
    for (int part_of_rank = 0; part_of_rank < 3; part_of_rank++)
        pack_number(value, 1);
    auto_record GapRecord *gap = record_new(RECORD_GAP);
    pack_record(value, gap);
    row_put_bytes(seed, value->str, value->len);
}

static gboolean cursor(Input input)
{
    g_auto(JobCursor) place = {0}, again = {0};
    if (!job_cursor_parse(input.text, &place))
        return FALSE;
    g_autofree char *text = job_cursor_format(&place);
    REQUIRE(job_cursor_parse(text, &again) && again.queued_us == place.queued_us &&
            again.passed == place.passed);
    REQUIRE(g_strcmp0(again.job, place.job) == 0 && g_strcmp0(again.cluster, place.cluster) == 0);
    return TRUE;
}

static void sow_cursor(GString *seed)
{
    g_autofree char *text = job_cursor_format(&(JobCursor){FUZZ_NOW_US, "24", "test", 1});
    g_string_append(seed, text);
}

static gboolean alias(Input input)
{
    g_autofree char *waiting = g_strdup(input_take_line(&input));
    return alias_covers(waiting, input.text);
}

FUZZ_TARGET("codecs", {"samples", samples, sow_samples}, {"difference", difference},
            {"packing", packing, sow_packing}, {"entries", entries, sow_entries},
            {"cursor", cursor, sow_cursor}, {"alias", alias})
