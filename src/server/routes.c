#include "server/dashboard.h"
#include "server/entrance.h"
#include "server/reception.h"
#include "server/status.h"
#include "sink/server_link.h"

const Route server_routes[] = {
    {"POST", RECORDS_ROUTE, RUNS_LATER, reception_handle, reception_admit},
    {"GET", API_ROOT "session/link", RUNS_IN_POOL, entrance_answer_link},
    {"GET", "/healthz", RUNS_AT_ONCE, status_answer_health},
    {"GET", "/metrics", RUNS_IN_POOL, status_answer_metrics},
    DASHBOARD_ROUTES,
    {0},
};
