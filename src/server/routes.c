#include "server/parts.h"
#include "server/reception.h"
#include "server/status.h"
#include "sink/server_link.h"

const Route server_routes[] = {
    {"POST", RECORDS_ROUTE, RUNS_LATER, reception_handle, reception_admit},
    {"GET", "/healthz", RUNS_AT_ONCE, status_answer_health},
    {"GET", "/metrics", RUNS_IN_POOL, status_answer_metrics},
    {0},
};
