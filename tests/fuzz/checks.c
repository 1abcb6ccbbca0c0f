#include "fuzz.h"
#include "record/wire.h"

void fuzz_fail(const char *place, const char *condition)
{
    g_error("%s: not %s", place, condition);
}

gboolean check_record(const void *record)
{
    if (!record)
        return FALSE;
    if (((const Record *)record)->kind == RECORD_FOREIGN)
        return TRUE;
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(record, line);
    g_autoptr(GError) error = NULL;
    auto_record Record *decoded = wire_decode(line->str, line->len, &error);
    if (!decoded || !record_equal(record, decoded))
        g_error("%s: %s", error ? error->message : "it comes back changed", line->str);
    return TRUE;
}

gboolean check_records(const RecordBatch *records)
{
    for (guint i = 0; i < records->len; i++)
        check_record(records->pdata[i]);
    return records->len > 0;
}

static void offer(void *count, RecordBatch *batch)
{
    check_records(batch);
    *(guint *)count += batch->len;
}

static gboolean append(void *count, RecordBatch *batch, G_GNUC_UNUSED GError **error)
{
    offer(count, batch);
    return TRUE;
}

RecordOutput checking_output(guint *count)
{
    return (RecordOutput){append, offer, count};
}

void touch_text(const char *text)
{
    REQUIRE(!text || strlen(text) < G_MAXINT);
}
