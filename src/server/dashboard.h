/* The routes of the dashboard: its files, and its sessions. */
#pragma once

#include "api/route.h"
#include "server/queries.h"
#include "server/troubles.h"

void dashboard_answer_file(void *server, Exchange *exchange);
void dashboard_answer_session(void *server, Exchange *exchange);
void dashboard_begin_session(void *context, Exchange *exchange);
void dashboard_end_session(void *context, Exchange *exchange);

/* All that a local server has, and the last of the site's. */
/* clang-format off */
#define DASHBOARD_ROUTES \
    {"GET", API_ROOT "openapi.yaml", RUNS_AT_ONCE, queries_describe}, \
    {"GET", API_ROOT "session", RUNS_IN_POOL, dashboard_answer_session}, \
    {"POST", API_ROOT "session/begin", RUNS_IN_POOL, dashboard_begin_session}, \
    {"POST", API_ROOT "session/end", RUNS_IN_POOL, dashboard_end_session}, \
    {"GET", API_ROOT "status", RUNS_IN_POOL, troubles_answer}, \
    {"GET", API_ROOT "*", RUNS_IN_POOL, queries_handle}, \
    {"GET", "*", RUNS_AT_ONCE, dashboard_answer_file}
/* clang-format on */
