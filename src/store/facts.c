#include "store/facts.h"

#include "record/schema.h"
#include "record/storage.h"

/* Whether the record names a stay. */
static gboolean fact_has_stay(const void *record)
{
    const Record *head = record;
    return head->cluster && head->job && head->node && head->first_seen_us != UNKNOWN;
}

gboolean fact_belongs_to_stay(const Record *record)
{
    return record->kind != RECORD_SUBMISSION && record->kind != RECORD_JOB_STATE && fact_has_stay(record);
}

static gboolean link_is_named(const LinkRecord *link)
{
    return link->build_id || link->watermark || link->output;
}

gboolean fact_has_key(const void *record)
{
    const Record *head = record;
    switch (head->kind) {
    case RECORD_FOREIGN:
        return FALSE;
    case RECORD_GAP:
        return ((const GapRecord *)record)->cause != NULL;
    case RECORD_JOB_STATE:
        return head->cluster && head->job;
    case RECORD_SUBMISSION:
        return head->cluster && head->job && head->time_us != UNKNOWN;
    case RECORD_LINK:
        return link_is_named(record);
    case RECORD_MOUNT_HEALTH:
        return head->node && ((const MountHealthRecord *)record)->path &&
               ((const MountHealthRecord *)record)->since_us != UNKNOWN;
    case RECORD_SAMPLE:
        return fact_has_stay(record) && head->time_us != UNKNOWN;
    default:
        return fact_has_stay(record);
    }
}

static int compare_field(const void *a, const void *b, const Field *field)
{
    if (field_is_number(field))
        return compare_numbers(FIELD_NUMBER(a, field), FIELD_NUMBER(b, field));
    if (field->type == FIELD_STRING)
        return g_strcmp0(FIELD_TEXT(a, field), FIELD_TEXT(b, field));
    GBytes *first = FIELD_DATA(a, field), *second = FIELD_DATA(b, field);
    return first && second ? g_bytes_compare(first, second) : (first != NULL) - (second != NULL);
}

gboolean fact_tells_an_end(const Record *record)
{
    return record->kind == RECORD_JOB_STATE && ((const JobStateRecord *)record)->ended_us != UNKNOWN;
}

gboolean fact_outranks(const void *record, const void *held)
{
    const Record *a = record, *b = held;
    int order = FIRST_DIFFERENCE(fact_tells_an_end(a) - fact_tells_an_end(b),
                                 compare_numbers(a->time_us, b->time_us));
    for (const Field *field = record_schema(a->kind)->fields; order == 0 && field->name; field++)
        order = compare_field(a, b, field);
    return order > 0;
}

int fact_order_by_time(const void *record, gint64 held_us)
{
    const Record *head = record;
    return head->kind == RECORD_JOB_STATE ? 0 : compare_numbers(head->time_us, held_us);
}

gint64 fact_anchor(const Record *record)
{
    if (record->kind != RECORD_JOB_STATE)
        return record->first_seen_us != UNKNOWN ? record->first_seen_us : record->time_us;
    const JobStateRecord *state = (const JobStateRecord *)record;
    if (state->submitted_us != UNKNOWN)
        return state->submitted_us;
    return state->started_us != UNKNOWN ? state->started_us : record->time_us;
}

int first_difference(const int *comparisons, gsize count)
{
    for (gsize i = 0; i < count; i++) {
        if (comparisons[i])
            return comparisons[i];
    }
    return 0;
}
