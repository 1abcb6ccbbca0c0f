#include "store_fixture.h"

#include <sqlite3.h>
#include <string.h>

#include "base/list.h"
#include "record/schema.h"
#include "record/wire.h"

const Viewer store_administrator = {.uid = 0, .administrator = TRUE};

static gint64 parse_number(const Field *field, const char *value, gboolean seconds)
{
    for (gint64 i = 0; field->choices && field->choices[i]; i++) {
        if (g_str_equal(field->choices[i], value))
            return i;
    }
    char *end;
    gint64 number =
        seconds ? (gint64)(g_ascii_strtod(value, &end) * SECOND_US) : g_ascii_strtoll(value, &end, 10);
    if (*end)
        fail_msg("%s cannot be %s", field->name, value);
    gboolean duration = g_str_has_suffix(field->name, "cpu_us") || g_str_has_suffix(field->name, "limit_us");
    return seconds && !duration ? STORY_START_US + number : number;
}

static void set_field(void *record, const Field *field, const char *value, gboolean seconds)
{
    gboolean known = !g_str_equal(value, "-");
    if (field_is_number(field)) {
        FIELD_NUMBER(record, field) = known ? parse_number(field, value, seconds) : UNKNOWN;
    } else if (field->type == FIELD_STRING) {
        g_free(FIELD_TEXT(record, field));
        FIELD_TEXT(record, field) = known ? g_strdup(value) : NULL;
    } else if (known) {
        g_auto(GStrv) items = g_strsplit(value, ",", -1);
        FIELD_DATA(record, field) = field->type == FIELD_BYTES ? g_bytes_new(value, strlen(value))
                                                               : list_from_strv((const char *const *)items);
    }
}

static void set_named(Record *record, const char *name, const char *value)
{
    g_autofree char *timed = g_strconcat(name, "_us", NULL);
    for (const Field *field = record_schema(record->kind)->fields; field->name; field++) {
        if (g_str_equal(field->name, name) || g_str_equal(field->name, timed)) {
            set_field(record, field, value, g_str_equal(field->name, timed));
            if (record->kind == RECORD_JOB_STATE && g_str_equal(name, "job"))
                ((JobStateRecord *)record)->submission_job = g_strdup(value);
            return;
        }
    }
    fail_msg("no field %s", name);
}

static Record *record_of_kind(const char *name)
{
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        if (g_str_equal(record_schema(kind)->name, name))
            return record_new(kind);
    }
    fail_msg("no kind %s", name);
}

void *record_from_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    Record *record = record_of_kind(words[0]);
    record->cluster = g_strdup("test");
    if (record->kind == RECORD_JOB_STATE) {
        ((JobStateRecord *)record)->source = STATE_FROM_QUEUE;
        ((JobStateRecord *)record)->attempt = 0;
    }
    for (char **word = words + 1; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        assert_int_equal(g_strv_length(pair), 2);
        set_named(record, pair[0], pair[1]);
    }
    return record;
}

StoreFixture store_fixture_new(void)
{
    StoreFixture fixture = {.directory = scratch_new()};
    fixture.store = store_create(fixture.directory);
    return fixture;
}

void store_fixture_clear(StoreFixture *fixture)
{
    g_clear_pointer(&fixture->store, store_drop);
    scratch_clear(&fixture->directory);
}

void must_apply(Store *store, const RecordBatch *batch)
{
    g_autoptr(GError) error = NULL;
    gboolean applied = store_apply(store, batch, &error);
    assert_no_error(error);
    assert_true(applied);
}

void must_apply_texts(Store *store, const char *const *texts)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (; *texts; texts++)
        g_ptr_array_add(batch, record_from_text("%s", *texts));
    must_apply(store, batch);
}

Job *must_load(Store *store, const Viewer *viewer, const char *job, gint64 attempt)
{
    g_autoptr(GError) error = NULL;
    Job *found = store_load_job(store, viewer, &(JobSelector){NULL, job, attempt}, ALL_PARTS, &error);
    assert_no_error(error);
    return found;
}

void must_apply_disordered(Store *store, const RecordBatch *records, GRand *random, guint largest)
{
    g_autoptr(GPtrArray) deck = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        for (int copies = 1 + (g_rand_int_range(random, 0, 4) == 0); copies > 0; copies--)
            g_ptr_array_add(deck, records->pdata[i]);
    }
    while (deck->len > 0) {
        g_autoptr(RecordBatch) batch = record_batch_new();
        for (int size = g_rand_int_range(random, 0, largest) + 1; size > 0 && deck->len > 0; size--) {
            guint index = g_rand_int_range(random, 0, deck->len);
            g_ptr_array_add(batch, record_ref(g_ptr_array_remove_index_fast(deck, index)));
        }
        must_apply(store, batch);
    }
}

void job_dump(const Job *job, GString *out)
{
    wire_encode(job->state, out);
    g_string_append_printf(
        out, "attempts %" G_GINT64_FORMAT ", cpu %" G_GINT64_FORMAT ", peak %" G_GINT64_FORMAT "\n",
        job->attempts, job->usage.cpu_us, job->peak_memory_bytes);
    if (job->submission)
        wire_encode(job->submission, out);
    const RecordBatch *parts[] = {job->nodes,        job->executables,  job->gaps, job->processes,
                                  job->environments, job->samples,      job->uses, job->packages,
                                  job->links,        job->mounts,       job->gpus, job->files,
                                  job->failed_calls, job->error_outputs};
    for (gsize part = 0; part < G_N_ELEMENTS(parts); part++) {
        for (guint i = 0; i < parts[part]->len; i++)
            wire_encode(parts[part]->pdata[i], out);
    }
}

gint64 store_file_query(const char *directory, const char *sql)
{
    g_autofree char *path = g_build_filename(directory, "store.sqlite", NULL);
    sqlite3 *handle;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_open(path, &handle), SQLITE_OK);
    if (sqlite3_prepare_v2(handle, sql, -1, &statement, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(handle));
    int result = sqlite3_step(statement);
    assert_true(result == SQLITE_ROW || result == SQLITE_DONE);
    gint64 number = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : UNKNOWN;
    sqlite3_finalize(statement);
    sqlite3_close(handle);
    return number;
}
