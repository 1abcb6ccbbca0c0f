/* Takes out of the answer to "rollups" whatever could name a person or an account. */
#pragma once

#include "api/question.h"

gboolean make_anonymous(const Request *request, json_t *document, GError **error);
