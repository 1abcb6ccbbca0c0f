/* One job's findings, with what the scheduler said of it, what changed since it last worked, the end of its
 * error output, and what its record lacks. */
#include "api/case.h"
#include "api/diff.h"
#include "api/document.h"
#include "api/gaps.h"

static void put_error_outputs(json_t *array, const RecordBatch *outputs)
{
    for (guint i = 0; i < outputs->len; i++) {
        const ErrorOutputRecord *output = outputs->pdata[i];
        json_t *object = json_add_object(array);
        json_put_text(object, "node", output->head.node);
        json_put_text(object, "step", output->step);
        json_put_text(object, "path", output->path);
        json_put_number(object, "size_bytes", output->size_bytes);
        json_put_bytes(object, "tail", output->tail);
    }
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Examined) examined = request_examine_job(request, AMONG_ALL_JOBS, error);
    if (!examined)
        return NULL;
    const Findings *findings = examined->findings;
    gboolean failed = findings->len > 0 &&
                      finding_code_kind(((const Finding *)findings->pdata[0])->code) == FINDING_FAILURE;
    json_t *comparison = failed ? request_compare_briefly(request, examined->job, error) : json_null();
    if (!comparison)
        return NULL;
    json_t *document = document_job(examined->job);
    document_put_findings(document, findings);
    json_object_set_new(document, "comparison", comparison);
    put_error_outputs(json_put_array(document, "error_outputs"), examined->job->error_outputs);
    document_put_gaps(document, examined->job);
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, NULL};

const Question question_why = {"why", parameters, answer, RULES_ALWAYS};
