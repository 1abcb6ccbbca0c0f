#include "api/question.h"
#include "base/error.h"

static json_t *answer(G_GNUC_UNUSED const Request *request, GError **error)
{
    fail(error, ERROR_FAILED, "this question is not built yet");
    return NULL;
}

static const char *const parameters[] = {NULL};

const Question question_findings = {"findings", parameters, answer, RULES_ALWAYS};
