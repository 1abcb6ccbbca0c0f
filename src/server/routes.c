#include "api/route.h"
#include "server/dashboard.h"
#include "server/entrance.h"
#include "server/queries.h"
#include "server/reception.h"
#include "server/status.h"
#include "server/troubles.h"
#include "sink/server_link.h"

const Route server_routes[] = {
    {"POST", RECORDS_ROUTE, RUNS_LATER, reception_handle, reception_admit},
    {"GET", API_ROOT "openapi.yaml", RUNS_AT_ONCE, queries_describe},
    {"GET", API_ROOT "session", RUNS_IN_POOL, dashboard_answer_session},
    {"GET", API_ROOT "session/link", RUNS_IN_POOL, entrance_answer_link},
    {"POST", API_ROOT "session/begin", RUNS_IN_POOL, dashboard_begin_session},
    {"POST", API_ROOT "session/end", RUNS_IN_POOL, dashboard_end_session},
    {"GET", API_ROOT "status", RUNS_IN_POOL, troubles_answer},
    {"GET", API_ROOT "*", RUNS_IN_POOL, queries_handle},
    {"GET", "/healthz", RUNS_AT_ONCE, status_answer_health},
    {"GET", "/metrics", RUNS_IN_POOL, status_answer_metrics},
    {"GET", "*", RUNS_AT_ONCE, dashboard_answer_file},
    {0},
};
