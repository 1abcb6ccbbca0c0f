/* One job's findings, with what the scheduler said of it and what its record lacks. */
#include "api/case.h"
#include "api/document.h"
#include "api/gaps.h"

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Examined) examined = request_examine_job(request, error);
    if (!examined)
        return NULL;
    json_t *document = document_job(examined->job);
    document_put_findings(document, examined->findings);
    document_put_gaps(document, examined->job);
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, NULL};

const Question question_why = {"why", parameters, answer, RULES_ALWAYS};
