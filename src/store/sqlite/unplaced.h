/* Records that this release cannot place are read as plain JSON, to tell how old and whose they are. */
#pragma once

#include "record/json.h"
#include "store/sqlite/sweep.h"

#define UNPLACED_SWEEP(test)                                                                                 \
    {                                                                                                        \
        ROWS_OF("unplaced", "line", "1"), .wanted = (test),                                                  \
                                          .statements = {"DELETE FROM unplaced WHERE line = ?1"},            \
    }

/* NULL if it is no JSON. */
static inline json_t *unplaced_read(Sweeper *sweeper, gint64 line)
{
    g_autoptr(GBytes) text = blobs_get(sweeper->blobs, line);
    return text ? json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), JSON_ALLOW_NUL, NULL)
                : NULL;
}

static inline gint64 unplaced_number(const json_t *fields, const char *name)
{
    const json_t *value = json_object_get(fields, name);
    return json_is_integer(value) ? json_integer_value(value) : UNKNOWN;
}
