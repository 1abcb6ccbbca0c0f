/* Each kind of record as a table of fields. Copying, comparing, JSON and redaction all work from it, so a
 * new field is one member in record.h and one line in schema.c. */
#pragma once

#include "record/record.h"

typedef enum {
    FIELD_INTEGER, /* these three are gint64 */
    FIELD_BOOLEAN,
    FIELD_CHOICE,
    FIELD_STRING, /* char * */
    FIELD_BYTES,  /* this and the rest are GBytes * */
    FIELD_LIST,
    FIELD_ARGUMENTS, /* this and the next are lists that may hold secrets */
    FIELD_ENVIRONMENT,
} FieldType;

typedef struct {
    const char *name; /* on the wire */
    FieldType type;
    gsize offset;
    const char *const *choices;
} Field;

/* What a full journal gives up first. */
typedef enum {
    WORTH_SAMPLE,
    WORTH_DETAIL,
    WORTH_ESSENTIAL,
    WORTH_COUNT,
} RecordWorth;

typedef struct {
    const char *name;
    gsize size;
    RecordWorth worth;
    const Field *fields; /* the head's first; ends with a zeroed entry */
} RecordSchema;

const RecordSchema *record_schema(RecordKind kind);

/* Those of its fields that are no numbers. */
const Field *record_pointer_fields(RecordKind kind);

static inline gboolean field_is_number(const Field *field)
{
    return field->type < FIELD_STRING;
}

#define FIELD_NUMBER(record, field) G_STRUCT_MEMBER(gint64, record, (field)->offset)
#define FIELD_TEXT(record, field) G_STRUCT_MEMBER(char *, record, (field)->offset)
#define FIELD_DATA(record, field) G_STRUCT_MEMBER(GBytes *, record, (field)->offset)
