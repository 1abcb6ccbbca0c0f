/* The inside of an exchange, for httpd.c. */
#pragma once

#include <microhttpd.h>

#include "server/connections.h"
#include "server/routes.h"

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result Outcome;
#else
typedef int Outcome;
#endif

struct Exchange {
    struct MHD_Connection *handle;
    Connection *connection;
    char *path; /* NULL until the headers have come */
    char *target;
    const Route *route;
    GString *body;
    gboolean suspended; /* the network's thread leaves it alone until it is answered */
    guint status;       /* 0 until it is answered */
    struct MHD_Response *response;
    GDestroyNotify on_end;
    void *end_data;
};
