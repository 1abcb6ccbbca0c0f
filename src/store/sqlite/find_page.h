/* find.c's lists, from a cursor on. */
#pragma once

#include "store/paging.h"
#include "store/sqlite/private.h"

/* As find_each. Unless `cursor` is NULL, `take` accepts one job beyond the limit if there is one, which is
 * the next page's first and the caller's to drop. Only then is the cursor still set afterwards. */
void find_page(Database *database, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
               gboolean (*take)(void *context, gint64 job), void *context);

/* Whether a job that has the same submission as this one came before the cursor. */
gboolean find_sibling_before(Database *database, const Viewer *viewer, const JobFilter *filter,
                             const JobCursor *cursor, gint64 job);
