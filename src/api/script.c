/* A job's script, as it was submitted. */
#include "api/document.h"
#include "api/question.h"
#include "base/error.h"

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Job) job = request_load_job(request, JOB_PART_SUBMISSION, error);
    if (!job)
        return NULL;
    if (!job->submission || !job->submission->script) {
        fail(error, ERROR_NOT_FOUND,
             "job %s has no script: it was started without one, as by srun or jobtrail run, or no agent saw "
             "it "
             "in the spool (jobtrail procs %s lists what it ran)",
             request_text(request, "job"), request_text(request, "job"));
        return NULL;
    }
    json_t *document = json_object();
    json_put_text(document, "cluster", job->state->head.cluster);
    json_put_text(document, "id", job->state->head.job);
    json_put_bytes(document, "script", job->submission->script);
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, NULL};

const Question question_script = {"script", parameters, answer};
