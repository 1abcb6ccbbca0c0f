/* The lines of scripts that hold a text, with a row for each line. */
#include <string.h>

#include "api/document.h"
#include "api/question.h"
#include "base/error.h"

static void add_lines(json_t *document, const ScriptMatch *match)
{
    for (guint i = 0; i < match->lines->len; i++) {
        const ScriptLine *line = &g_array_index(match->lines, ScriptLine, i);
        json_t *object = json_add_object(document);
        document_put_identity(object, match->job);
        document_put_time(object, "submitted", match->job->state->submitted_us, CLOCK_SECONDS);
        json_put_number(object, "line_number", line->number);
        json_put_bytes(object, "line", line->text);
    }
}

static gboolean check_text(const char *text, GError **error)
{
    if (!text || !*text)
        return fail(error, ERROR_USAGE, "there is nothing to search for (write jobtrail search TEXT)");
    return !strchr(text, '\n') ||
           fail(error, ERROR_USAGE, "the text has several lines (search for one of them)");
}

static json_t *answer(const Request *request, GError **error)
{
    const char *text = request_text(request, "text");
    JobFilter filter = JOB_FILTER_INIT;
    if (!check_text(text, error) || !request_read_filter(request, &filter, error))
        return NULL;
    g_autoptr(GPtrArray) matches = store_search_page(request->store, request->viewer, &filter,
                                                     request->cursor, text, request->most_rows, error);
    gint64 rows = 0;
    for (guint i = 0; matches && i < matches->len; i++)
        rows += ((const ScriptMatch *)matches->pdata[i])->lines->len;
    if (!matches || !request_check_rows(request, rows, error))
        return NULL;
    json_t *document = json_array();
    for (guint i = 0; i < matches->len; i++)
        add_lines(document, matches->pdata[i]);
    return document;
}

static const char *const parameters[] = {"text",  "cluster", "user",  "account", "partition",
                                         "since", "until",   "limit", "cursor",  NULL};

const Question question_search = {"search", parameters, answer};
