/* What a server makes of its configuration and the files that it names, apart from the pipeline. A reload
 * replaces it whole. */
#pragma once

#include "server/parts.h"
#include "server/server.h"

typedef struct {
    Server parts;      /* front_open fills in the ways in, the tokens and the queries */
    char *certificate; /* both NULL without TLS */
    char *key;
} Front;

/* `address` is the HOST:PORT that it will serve on. The rest must outlive it. */
Front *front_open(const ServerOptions *options, Config *config, char *data_directory, const char *address,
                  GError **error);
void front_free(Front *front);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Front, front_free)

/* Answers on a copy of the TCP listener, and of the socket's unless that is -1. */
gboolean front_serve(Front *front, int listener, int socket_listener, GError **error);

/* Whether it could be opened and serve, as far as that shows while a server runs. `scratch` stands in for the
 * data directory. */
gboolean front_try(const ServerOptions *options, Config *config, char *scratch, GError **error);

const char *front_listen_address(const ServerOptions *options, const Config *config);
gboolean front_needs_loopback(const Config *config);

/* The path that a key of [server] names, or NULL. */
char *front_configured_path(const Config *config, const char *name);
