/* A page of the dashboard with its data, as one HTML file that works offline. */
#pragma once

#include "cli/call.h"

/* Whether --html names a place that can be written, and fits the call. Ask before gathering the data. */
gboolean single_file_check(const Call *call, GError **error);

/* Replaces the file that --html names, whole or not at all, with one that is private to its owner. "-" is the
 * call's output. `page` is the NAME of web/src/single/NAME.tsx, which gets `document` and `numbers` from
 * web/src/single/embedded.ts. `numbers` may be NULL. */
gboolean single_file_write(Call *call, const char *page, const json_t *document, GBytes *numbers,
                           GError **error);
