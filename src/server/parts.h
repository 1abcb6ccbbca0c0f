/* The server's parts: what each route's handler gets as its context. */
#pragma once

#include "program/pipeline.h"
#include "server/httpd.h"
#include "server/proxy.h"
#include "server/roll.h"
#include "server/sessions.h"
#include "server/tokens.h"
#include "server/vigil.h"
#include "store/viewer.h"

typedef struct Queries Queries;
typedef struct Reception Reception;
typedef struct Server Server;

struct Server {
    Config *config;
    char *data_directory;
    GPtrArray *realms;
    GPtrArray *places;
    Sessions *sessions;
    Queries *queries;
    Httpd *httpd;

    /* May wait. If it returns FALSE, it has refused the request. */
    gboolean (*identify)(const Server *server, Exchange *exchange, Caller *caller);

    const Viewer *viewer; /* of a local server alone, which has none of the rest */

    GStrv urls;
    Proxy *proxy;
    gint64 silent_after_us;
    Tokens *tokens;
    Pipeline pipeline;
    Roll *roll;
    Vigil *vigil;
    Reception *reception;
};

extern const Route server_routes[];
