#include "sink/influxdb/own_points.h"

#include <math.h>

#include "record/schema.h"
#include "sink/influxdb/line.h"

#define PREFIX "jobtrail_"

/* The field that tells the records of one job or node apart, and so is a tag; "" if there is none. */
static const char *const tags[RECORD_KIND_COUNT] = {
    [RECORD_JOB_STATE] = "source", [RECORD_NODE_TOTALS] = "",      [RECORD_EXECUTABLE] = "path",
    [RECORD_GAP] = "cause",        [RECORD_MOUNT_HEALTH] = "path",
};

RecordChoice own_points_kinds(void)
{
    RecordChoice kinds = 0;
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        kinds |= tags[kind] ? CHOICE_OF(kind) : 0;
    return kinds;
}

static Line begin(GString *body, const char *measurement, const Record *record)
{
    Line line = line_begin(body, PREFIX, measurement);
    line_tag(&line, "cluster", record->cluster);
    line_tag(&line, "host", record->node);
    line_tag(&line, "job", record->job);
    return line;
}

static const char *measurement_of(const SampleRecord *sample)
{
    if (sample->source != UNKNOWN)
        return sample_source_names[sample->source];
    if (sample->task != UNKNOWN)
        return "task";
    return sample->step ? "step" : "job";
}

void own_points_add_change(GString *body, const Change *change)
{
    const SampleRecord *sample = change->sample;
    Line line = begin(body, measurement_of(sample), &sample->head);
    line_tag(&line, "step", sample->step);
    line_tag(&line, "subject", sample->subject);
    line_tag_number(&line, "task", sample->task);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        line_integer(&line, metric_info[metric].name, change->values[metric]);
        if (isnan(change->rates[metric]))
            continue;
        char name[64];
        g_snprintf(name, sizeof name, "%s_per_second", metric_info[metric].name);
        line_real(&line, name, "%.9g", change->rates[metric]);
    }
    line_integer(&line, "memory_bytes",
                 known_sum(change->values[METRIC_ANONYMOUS_BYTES], change->values[METRIC_SHARED_BYTES]));
    line_end(&line, change->time_us);
}

static const char *text_of(const Record *record, const Field *field)
{
    if (field->type == FIELD_STRING)
        return FIELD_TEXT(record, field);
    gboolean is_word = field->type == FIELD_CHOICE && FIELD_NUMBER(record, field) != UNKNOWN;
    return is_word ? field->choices[FIELD_NUMBER(record, field)] : NULL;
}

void own_points_add_record(GString *body, const Record *record)
{
    const RecordSchema *schema = record_schema(record->kind);
    const char *tag = tags[record->kind];
    Line line = begin(body, schema->name, record);
    for (const Field *field = schema->fields; field->name; field++) {
        if (g_str_equal(field->name, tag))
            line_tag(&line, tag, text_of(record, field));
    }
    for (const Field *field = schema->fields; field->name; field++) {
        if (field->offset < sizeof(Record) || g_str_equal(field->name, tag))
            continue;
        if (field->type == FIELD_INTEGER)
            line_integer(&line, field->name, FIELD_NUMBER(record, field));
        else if (field->type == FIELD_BOOLEAN)
            line_boolean(&line, field->name, FIELD_NUMBER(record, field));
        else
            line_text(&line, field->name, text_of(record, field));
    }
    line_end(&line, record->time_us);
}
