/* The link records of one binary, the latest first. */
#include "api/document.h"
#include "api/question.h"

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(RecordBatch) links =
        store_find_links(request->store, request->viewer, request_text(request, "build-id"),
                         request_text(request, "watermark"), error);
    if (!links || !request_check_rows(request, links->len, error))
        return NULL;
    json_t *document = json_array();
    for (guint i = 0; i < links->len; i++)
        json_array_append_new(document, document_link(links->pdata[i]));
    return document;
}

static const char *const parameters[] = {"build-id", "watermark", NULL};

const Question question_links = {"links", parameters, answer};
