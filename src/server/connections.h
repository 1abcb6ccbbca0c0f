/* Counts the open connections, and holds each to a deadline. libmicrohttpd's own limits close a connection
 * without a word, and let a client that sends a byte now and then stay for ever. Safe from any thread. */
#pragma once

#include "base/config.h"

typedef struct Connections Connections;

typedef enum {
    CONNECTION_IDLE,
    CONNECTION_RECEIVING,
    CONNECTION_WAITING, /* for the server, so without a deadline */
    CONNECTION_SENDING,
} ConnectionPhase;

typedef struct {
    char *peer;
    gint64 uid;
    const char *excess; /* the key of the limit that it is beyond, or NULL */
    void *exchange;     /* the caller's */

    /* The rest is private. */
    int socket;
    gboolean encrypted;
    ConnectionPhase phase;
    gint64 deadline_us;
    GList link;
} Connection;

/* Raises the limit on open files as far as it may. */
Connections *connections_new(const Config *config);
void connections_free(Connections *connections);

/* How many there can be, with those that wait to be refused. */
guint connections_capacity(const Connections *connections);
guint connections_count(Connections *connections);

/* The socket must stay open until the connection is removed. */
Connection *connections_add(Connections *connections, int socket, gboolean encrypted);
void connections_remove(Connections *connections, Connection *connection);

void connections_advance(Connections *connections, Connection *connection, ConnectionPhase phase);

/* Shuts down those that are past their deadline. */
void connections_expire(Connections *connections);
