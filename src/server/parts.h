/* The server's parts: what each route's handler gets as its context. */
#pragma once

#include "program/pipeline.h"
#include "server/httpd.h"
#include "server/roll.h"
#include "server/tokens.h"
#include "server/vigil.h"

typedef struct Queries Queries;
typedef struct Reception Reception;

typedef struct {
    Config *config;
    char *data_directory;
    gint64 silent_after_us;
    Tokens *tokens;
    Pipeline pipeline;
    Roll *roll;
    Vigil *vigil;
    Reception *reception;
    Queries *queries;
    Httpd *httpd;
} Server;

extern const Route server_routes[];
