/* A job against the last one like it that succeeded. */
#pragma once

#include "api/question.h"

/* In a few words, how the request's job differs from that one. JSON's null if there is none, or if nothing
 * differs that may be a cause. `job` has DIFF_PARTS, but need not have its environments. */
json_t *request_compare_briefly(const Request *request, const Job *job, GError **error);
