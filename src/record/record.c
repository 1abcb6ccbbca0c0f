#include "record/record.h"

#include <string.h>

#include "record/schema.h"

gint64 known_sum(gint64 a, gint64 b)
{
    if (a == UNKNOWN || b == UNKNOWN)
        return MAX(a, b);
    gint64 sum;
    return __builtin_add_overflow(a, b, &sum) ? G_MAXINT64 : sum;
}

gint64 known_max(gint64 a, gint64 b)
{
    return MAX(a, b);
}

void usage_add(Usage *total, const Usage *part)
{
    total->cpu_us = known_sum(total->cpu_us, part->cpu_us);
    total->all_read_bytes = known_sum(total->all_read_bytes, part->all_read_bytes);
    total->all_write_bytes = known_sum(total->all_write_bytes, part->all_write_bytes);
    total->block_read_bytes = known_sum(total->block_read_bytes, part->block_read_bytes);
    total->block_write_bytes = known_sum(total->block_write_bytes, part->block_write_bytes);
}

static gint64 advance(gint64 *counted, gint64 now)
{
    if (now == UNKNOWN)
        return UNKNOWN;
    gint64 step = MAX(now - MAX(*counted, 0), 0);
    *counted = MAX(*counted, now);
    return step;
}

Usage usage_advance(Usage *counted, const Usage *now)
{
    return (Usage){
        advance(&counted->cpu_us, now->cpu_us),
        advance(&counted->all_read_bytes, now->all_read_bytes),
        advance(&counted->all_write_bytes, now->all_write_bytes),
        advance(&counted->block_read_bytes, now->block_read_bytes),
        advance(&counted->block_write_bytes, now->block_write_bytes),
    };
}

gboolean process_record_failed(const ProcessRecord *process)
{
    return process->outcome == PROCESS_KILLED ||
           (process->outcome == PROCESS_EXITED && process->exit_code > 0);
}

static const Field *fields_of(const void *record)
{
    return record_schema(((const Record *)record)->kind)->fields;
}

/* What making, measuring and freeing a record need, without a walk over its numbers. */
typedef struct {
    gsize size;
    Record *blank;
    const Field *pointers; /* the fields that are no numbers; ends with a zeroed entry */
} Mould;

static Mould make_mould(RecordKind kind)
{
    const RecordSchema *schema = record_schema(kind);
    Record *blank = g_malloc0(schema->size);
    *blank = (Record){kind, .references = 1};
    GArray *pointers = g_array_new(TRUE, FALSE, sizeof(Field));
    for (const Field *field = schema->fields; field->name; field++) {
        if (field_is_number(field))
            FIELD_NUMBER(blank, field) = UNKNOWN;
        else
            g_array_append_vals(pointers, field, 1);
    }
    return (Mould){schema->size, blank, (Field *)g_array_free(pointers, FALSE)};
}

static const Mould *mould_of(RecordKind kind)
{
    static Mould moulds[RECORD_KIND_COUNT];
    static gsize made[RECORD_KIND_COUNT];
    if (g_once_init_enter(&made[kind])) {
        moulds[kind] = make_mould(kind);
        g_once_init_leave(&made[kind], 1);
    }
    return &moulds[kind];
}

const Field *record_pointer_fields(RecordKind kind)
{
    return mould_of(kind)->pointers;
}

void *record_new(RecordKind kind)
{
    const Mould *mould = mould_of(kind);
    return memcpy(g_malloc(mould->size), mould->blank, mould->size);
}

void *record_new_like(RecordKind kind, const void *other)
{
    const Record *head = other;
    Record *record = record_new(kind);
    record->cluster = g_strdup(head->cluster);
    record->job = g_strdup(head->job);
    record->node = g_strdup(head->node);
    record->first_seen_us = head->first_seen_us;
    record->time_us = head->time_us;
    return record;
}

void record_fill(void *record, const void *other)
{
    for (const Field *field = fields_of(record); field->name; field++) {
        if (field_is_number(field)) {
            if (FIELD_NUMBER(record, field) == UNKNOWN)
                FIELD_NUMBER(record, field) = FIELD_NUMBER(other, field);
        } else if (field->type == FIELD_STRING) {
            if (!FIELD_TEXT(record, field))
                FIELD_TEXT(record, field) = g_strdup(FIELD_TEXT(other, field));
        } else if (!FIELD_DATA(record, field) && FIELD_DATA(other, field)) {
            FIELD_DATA(record, field) = g_bytes_ref(FIELD_DATA(other, field));
        }
    }
}

void *record_copy(const void *record)
{
    void *copy = record_new(((const Record *)record)->kind);
    record_fill(copy, record);
    return copy;
}

void *record_ref(const void *record)
{
    Record *head = (Record *)record;
    g_atomic_int_inc(&head->references);
    return head;
}

void record_unref(void *record)
{
    if (!record || !g_atomic_int_dec_and_test(&((Record *)record)->references))
        return;
    for (const Field *field = mould_of(((Record *)record)->kind)->pointers; field->name; field++) {
        if (field->type == FIELD_STRING)
            g_free(FIELD_TEXT(record, field));
        else
            g_bytes_unref(FIELD_DATA(record, field));
    }
    g_free(record);
}

void record_clear(void *pointer_to_record)
{
    g_clear_pointer((void **)pointer_to_record, record_unref);
}

static gboolean field_equal(const void *a, const void *b, const Field *field)
{
    if (field_is_number(field))
        return FIELD_NUMBER(a, field) == FIELD_NUMBER(b, field);
    if (field->type == FIELD_STRING)
        return g_strcmp0(FIELD_TEXT(a, field), FIELD_TEXT(b, field)) == 0;
    GBytes *first = FIELD_DATA(a, field), *second = FIELD_DATA(b, field);
    return first && second ? g_bytes_equal(first, second) : first == second;
}

gboolean record_equal(const void *a, const void *b)
{
    if (((const Record *)a)->kind != ((const Record *)b)->kind)
        return FALSE;
    for (const Field *field = fields_of(a); field->name; field++) {
        if (!field_equal(a, b, field))
            return FALSE;
    }
    return TRUE;
}

gsize record_size(const void *record)
{
    const gsize allocation_overhead = 24;
    const Mould *mould = mould_of(((const Record *)record)->kind);
    gsize size = mould->size;
    for (const Field *field = mould->pointers; field->name; field++) {
        if (field->type == FIELD_STRING && FIELD_TEXT(record, field))
            size += allocation_overhead + strlen(FIELD_TEXT(record, field));
        else if (field->type > FIELD_STRING && FIELD_DATA(record, field))
            size += 3 * allocation_overhead + g_bytes_get_size(FIELD_DATA(record, field));
    }
    return size;
}

RecordBatch *record_batch_new(void)
{
    return g_ptr_array_new_with_free_func(record_unref);
}

void record_batch_add_all(RecordBatch *batch, const RecordBatch *records)
{
    for (guint i = 0; i < records->len; i++)
        g_ptr_array_add(batch, record_ref(records->pdata[i]));
}

gsize record_batch_size(const RecordBatch *batch)
{
    gsize size = 0;
    for (guint i = 0; i < batch->len; i++)
        size += record_size(batch->pdata[i]);
    return size;
}
