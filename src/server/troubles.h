/* The route that tells administrators of silent agents and lagging sinks. */
#pragma once

#include "server/routes.h"

void troubles_answer(void *server, Exchange *exchange);
