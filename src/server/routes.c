#include "api/route.h"
#include "server/queries.h"
#include "server/reception.h"
#include "server/status.h"
#include "sink/server_link.h"

const Route server_routes[] = {
    {"POST", RECORDS_ROUTE, RUNS_LATER, reception_handle, reception_admit},
    {"GET", API_ROOT "openapi.yaml", RUNS_AT_ONCE, queries_describe},
    {"GET", API_ROOT "*", RUNS_IN_POOL, queries_handle},
    {"GET", "/healthz", RUNS_AT_ONCE, status_answer_health},
    {"GET", "/metrics", RUNS_IN_POOL, status_answer_metrics},
    {0},
};
