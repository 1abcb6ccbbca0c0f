/* The inside of an exchange, for httpd.c. */
#pragma once

#include "base/mhd.h"
#include "server/connections.h"
#include "server/routes.h"

struct Exchange {
    struct MHD_Connection *handle;
    Connection *connection;
    char *path; /* NULL until the headers have come */
    char *target;
    char *prefix;
    const Route *route;
    GString *body;
    gboolean suspended; /* the network's thread leaves it alone until it is answered */
    guint status;       /* 0 until it is answered */
    struct MHD_Response *response;
    GDestroyNotify on_end;
    void *end_data;
};
