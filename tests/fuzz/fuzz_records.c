/* Records as they are journalled, sent to a server, and given back by a reader. */
#include "base/compress.h"
#include "fuzz.h"
#include "record/schema.h"
#include "record/wire.h"
#include "record/wire_plain.h"
#include "server/admission.h"

/* The quick decoder may give up, but may never disagree with the thorough one. */
static gboolean line(Input input)
{
    g_autoptr(GBytes) exact = input_exact_bytes(input);
    const char *text = input.size > 0 ? g_bytes_get_data(exact, NULL) : "";
    auto_record Record *quick = wire_decode_plain(text, input.size);
    auto_record Record *thorough = wire_decode_any(text, input.size, NULL);
    REQUIRE(!quick || (thorough && record_equal(quick, thorough)));
    return check_record(thorough) && quick;
}

/* Any bytes survive in every field that holds some. */
static gboolean fields(Input input)
{
    auto_record Record *record = record_new((guchar)*input_take_line(&input) % RECORD_FOREIGN);
    for (const Field *field = record_pointer_fields(record->kind); field->name; field++) {
        if (field->type == FIELD_STRING)
            FIELD_TEXT(record, field) = g_strdup(input.text);
        else
            FIELD_DATA(record, field) = field->type == FIELD_BYTES ? input_bytes(input) : input_list(input);
    }
    return check_record(record);
}

/* Whatever a node's token sends, it writes neither a scheduler's word nor another cluster. */
static gboolean admit(Input input, gboolean compressed)
{
    Admission admission = {{ROLE_NODE, "a"}, compressed, 1 << 16, TRUE};
    g_autoptr(GString) body = g_string_new_len(input.text, (gssize)input.size);
    Refusal refusal;
    g_autoptr(GError) error = NULL;
    g_autoptr(RecordBatch) records = admission_read(&admission, body, &refusal, &error);
    REQUIRE(!records != !error);
    if (!records)
        return FALSE;
    admission_place(&admission.grant, records);
    admission_withhold(&admission.grant, records);
    for (guint i = 0; i < records->len; i++) {
        Record *record = records->pdata[i];
        admission_limit(&admission.grant, record);
        REQUIRE(record->kind != RECORD_JOB_STATE && record->kind != RECORD_SUBMISSION);
        REQUIRE(g_strcmp0(record->cluster, "a") == 0);
    }
    return check_records(records);
}

static gboolean batch(Input input)
{
    return admit(input, FALSE);
}

static gboolean compressed_batch(Input input)
{
    return admit(input, TRUE);
}

static void sow_batch(GString *seed)
{
    for (RecordKind kind = 0; kind < RECORD_FOREIGN; kind++) {
        auto_record Record *record = record_new(kind);
        for (const Field *field = record_schema(kind)->fields; field->name; field++) {
            if (field_is_number(field))
                FIELD_NUMBER(record, field) = 1;
            else if (field->type == FIELD_STRING)
                FIELD_TEXT(record, field) = g_strdup("a");
            else
                FIELD_DATA(record, field) = g_bytes_new_static("a", 2);
        }
        wire_encode(record, seed);
    }
}

static void sow_compressed_batch(GString *seed)
{
    static const char text[] = "{\"v\":1,\"kind\":\"gap\",\"cluster\":\"a\"}\n";
    g_autoptr(GBytes) frame = compress_bytes(text, strlen(text));
    for (int i = 0; i < 2; i++)
        g_string_append_len(seed, g_bytes_get_data(frame, NULL), (gssize)g_bytes_get_size(frame));
}

FUZZ_TARGET("records", {"line", line}, {"fields", fields}, {"batch", batch, sow_batch},
            {"compressed-batch", compressed_batch, sow_compressed_batch})
