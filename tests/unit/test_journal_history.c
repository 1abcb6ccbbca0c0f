/* Random histories of a small journal with two readers. There are no threads, so a seed gives one history. */
#include "journal_rig.h"
#include "seeded.h"

#include "base/files.h"
#include "journal/segments.h"

enum {
    READERS = 2,
    STEPS = 400,
    MOST_BYTES = 32 * KIB
};

typedef enum {
    OWED,
    READ,
    MISSED,
    CUT, /* by a crash, so nobody was told that it is safe */
} Fate;

typedef struct {
    GRand *random;
    char *directory;
    Segments *segments;
    SegmentReader *readers[READERS];
    RecordBatch *written; /* each has its index as its number and as its job */
    Fate fates[READERS][STEPS];
    gint64 last_read[READERS];
} History;

static void open_journal(History *history)
{
    g_autoptr(GError) error = NULL;
    history->segments = segments_open(history->directory, MOST_BYTES, &error);
    for (int i = 0; !error && i < READERS; i++)
        history->readers[i] = segment_reader_open(history->segments, i ? "second" : "first", &error);
    assert_no_error(error);
    segment_reader_set_service(history->readers[0], &(SinkService){.batch_bytes = 2 * KIB});
}

static void write_record(History *history)
{
    const RecordKind kinds[] = {RECORD_SAMPLE, RECORD_PROCESS, RECORD_SUBMISSION};
    g_autofree char *job = g_strdup_printf("%u", history->written->len);
    void *record = numbered_record(kinds[g_rand_int_range(history->random, 0, 3)], job, history->written->len,
                                   g_rand_int_range(history->random, 0, 3000));
    g_ptr_array_add(history->written, record);
    Backlog backlog = {0};
    backlog_add(&backlog, record);
    assert_true(segments_write(history->segments, &backlog, NULL));
    assert_in_range(rig_segment_bytes(history->directory), 0, MOST_BYTES);
}

static void settle(History *history, int reader, const Record *record, Fate fate)
{
    assert_non_null(record->job);
    gint64 number = g_ascii_strtoll(record->job, NULL, 10);
    if (history->fates[reader][number] != OWED)
        fail_msg("record %s had the fate %d, and now has %d", record->job, history->fates[reader][number],
                 fate);
    history->fates[reader][number] = fate;
}

static void take_gaps(History *history, int reader)
{
    Losses *losses = segment_reader_losses(history->readers[reader]);
    g_autoptr(RecordBatch) gaps = losses_untold(losses);
    for (guint i = 0; i < gaps->len; i++) {
        const GapRecord *gap = gaps->pdata[i];
        assert_string_equal(gap->cause, "journal-full");
        assert_int_equal(gap->count, 1);
        settle(history, reader, &gap->head, MISSED);
    }
    losses_told(losses, gaps);
    losses_save(losses);
}

static void read_batch(History *history, int reader, gboolean sink_is_up)
{
    g_autoptr(RecordBatch) batch = segment_reader_take(history->readers[reader], NULL);
    if (!sink_is_up) {
        segment_reader_rewind(history->readers[reader]);
        return;
    }
    for (guint i = 0; i < batch->len; i++) {
        assert_true(record_number(batch, i) > history->last_read[reader]);
        history->last_read[reader] = record_number(batch, i);
        assert_true(record_equal(batch->pdata[i], history->written->pdata[record_number(batch, i)]));
        settle(history, reader, batch->pdata[i], READ);
    }
    segment_reader_commit(history->readers[reader]);
    take_gaps(history, reader);
}

/* From each file's name to its GBytes. */
static GHashTable *read_files(const char *directory)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_hash_table_insert(files, g_strdup(name), file_read(AT_FDCWD, path, MIB));
    }
    return files;
}

/* The next run finds the files as they were when the process died, at any byte of a frame. */
static void crash_while_writing(History *history)
{
    g_autoptr(GHashTable) before = read_files(history->directory);
    write_record(history);
    g_autoptr(GHashTable) after = read_files(history->directory);
    segments_close(history->segments);
    directory_remove(history->directory);
    GHashTableIter files;
    g_hash_table_iter_init(&files, after);
    for (void *name, *content; g_hash_table_iter_next(&files, &name, &content);) {
        GBytes *earlier = g_hash_table_lookup(before, name);
        gsize size = g_bytes_get_size(content), earlier_size = earlier ? g_bytes_get_size(earlier) : 0;
        if (g_str_has_suffix(name, ".zst") && size > earlier_size) {
            size = g_rand_int_range(history->random, (int)earlier_size, (int)size);
            for (int reader = 0; reader < READERS; reader++)
                history->fates[reader][history->written->len - 1] = CUT;
        }
        g_free(scratch_write(history->directory, name, g_bytes_get_data(content, NULL), (gssize)size));
    }
    open_journal(history);
}

static void take_step(History *history, int slow_reader)
{
    int choice = g_rand_int_range(history->random, 0, 100);
    if (choice < 65) {
        write_record(history);
    } else if (choice < 92) {
        read_batch(history, choice < 67 ? slow_reader : !slow_reader, g_rand_boolean(history->random));
    } else if (choice < 97) {
        crash_while_writing(history);
    } else {
        segments_close(history->segments);
        open_journal(history);
    }
}

TEST(what_was_acknowledged_is_read_once_and_in_order_or_is_a_gap)
{
    guint counts[CUT + 1] = {0};
    for (guint32 turn = 0; turn < 4; turn++) {
        auto_scratch char *directory = scratch_new();
        g_autoptr(GRand) random = seeded_random(turn);
        g_autoptr(RecordBatch) written = record_batch_new();
        History history = {random, directory, .written = written, .last_read = {-1, -1}};
        open_journal(&history);
        for (int step = 0; step < STEPS; step++)
            take_step(&history, step / 150 % READERS);
        for (int reader = 0; reader < READERS; reader++) {
            do
                read_batch(&history, reader, TRUE);
            while (!segment_reader_at_end(history.readers[reader]));
            for (guint i = 0; i < written->len; i++)
                counts[history.fates[reader][i]]++;
        }
        segments_close(history.segments);
        assert_int_equal(counts[OWED], 0);
        assert_int_equal(rig_segment_bytes(directory), 0);
    }
    assert_true(counts[READ] > 0 && counts[MISSED] > 0 && counts[CUT] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_acknowledged_is_read_once_and_in_order_or_is_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
