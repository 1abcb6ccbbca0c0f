/* A timeline taken apart by node, step, task or subject. */
#pragma once

#include "api/curve.h"

typedef enum {
    PARTS_BY_NODE,
    PARTS_BY_STEP,
    PARTS_BY_TASK,
    PARTS_BY_SUBJECT,
} PartsBy;

extern const char *const parts_by_names[];

typedef GPtrArray Parts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Parts, g_ptr_array_unref)

/* Adds "parts" to the document, which must outlive them, as must the readings. */
Parts *parts_new(const Request *request, PartsBy by, const Readings *readings, const GArray *edges,
                 json_t *document, GError **error);

/* Gives each part its curve of the figure, and adds their spread in each slice to `whole`. */
void parts_trace(const Parts *parts, const Grid *grid, guint figure, json_t *whole);
