#include "sink/outbound.h"

#include <string.h>

#include "record/claim.h"
#include "record/schema.h"

void *record_for_outside(const void *record, const Redactor *redactor)
{
    Record *copy = record_copy(record);
    for (const Field *field = record_pointer_fields(copy->kind); field->name; field++) {
        char *text =
            field->type == FIELD_STRING && field->offset >= sizeof(Record) ? FIELD_TEXT(copy, field) : NULL;
        g_autoptr(GBytes) clean = text ? redactor_apply_to_text(redactor, text, strlen(text)) : NULL;
        if (!clean)
            continue;
        FIELD_TEXT(copy, field) = g_strndup(g_bytes_get_data(clean, NULL), g_bytes_get_size(clean));
        g_free(text);
    }
    if (copy->kind == RECORD_NODE_TOTALS && uid_is_claim(((NodeTotalsRecord *)copy)->uid))
        ((NodeTotalsRecord *)copy)->uid = UNKNOWN;
    return copy;
}
