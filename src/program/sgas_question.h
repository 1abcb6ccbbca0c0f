/* The API's question "sgas". It is here since the sinks, which own the format, come after the API. */
#pragma once

#include "api/question.h"

extern const Question question_sgas;
