/* The routes that tell how the server is doing. */
#pragma once

#include "server/routes.h"

void status_answer_health(void *server, Exchange *exchange);
void status_answer_metrics(void *context, Exchange *exchange);
