/* Documents as RFC 4180 tables that a spreadsheet will not run. */
#pragma once

#include "cli/page.h"
#include "record/json.h"

/* `document` is an array of objects, or one object. `columns` has their fields between commas, with a dot
 * for a field of a field. */
void csv_render(Page *page, const json_t *document, const char *columns);
