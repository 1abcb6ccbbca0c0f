/* Lists of jobs, a page at a time. Jobs that come or go between pages make no other repeat or go missing. */
#pragma once

#include "store/store.h"

/* A place in the order of store_list_jobs. It says nothing that the viewer cannot see. */
typedef struct {
    gint64 queued_us;
    char *job; /* NULL for no place */
    char *cluster;
    gint64 passed; /* how many with those three come before it: a job's attempts may share them */
} JobCursor;

void job_cursor_clear(JobCursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobCursor, job_cursor_clear)

/* Letters, digits, '-' and '_'. */
char *job_cursor_format(const JobCursor *cursor);
gboolean job_cursor_parse(const char *text, JobCursor *cursor);

/* As their namesakes in store.h, from the cursor on, and as many as the filter's limit. They move the cursor
 * to the next page, or clear it if there is none. It may be NULL. */
gboolean store_visit_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                          JobParts parts, JobVisitor *visit, void *context, GError **error);

/* A ScriptMatch for each job whose script holds `text`, whatever the case of its ASCII letters. The latest
 * comes first, and stands for all that share its submission. The filter's limit counts matches.
 * Once it has over `most_lines`, unless that is 0, it reads no further, and the cursor is of no use. */
GPtrArray *store_search_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                             const char *text, gint64 most_lines, GError **error);
