/* What a route's handler sees of HTTP. */
#pragma once

#include "record/json.h"

/* One request, and the way to answer it. */
typedef struct Exchange Exchange;

typedef enum {
    RUNS_AT_ONCE, /* on the network's thread, so it must not wait for anything */
    RUNS_IN_POOL, /* on one of query_threads; a request gets 503 if too many wait for those */
    RUNS_LATER,   /* starts like the first, and passes the exchange on to a thread that answers it */
} RouteMode;

typedef struct {
    const char *method; /* GET also takes HEAD */
    const char *path;   /* one that ends in '*' takes all that start with the rest; the first to fit holds */
    RouteMode mode;

    /* Must answer exactly once, and not touch the exchange after that. */
    void (*handle)(void *context, Exchange *exchange);

    /* Judges the headers, on the network's thread. It refuses by answering, and then the body is not kept. A
     * route without it takes no body. */
    void (*admit)(void *context, Exchange *exchange);
} Route;

const char *exchange_path(const Exchange *exchange);

/* The path and the query as they came, but for the prefix. */
const char *exchange_target(const Exchange *exchange);
const char *exchange_prefix(const Exchange *exchange);

/* `notify` runs on the network's thread, once the answer is sent or the client has gone. */
void exchange_on_end(Exchange *exchange, GDestroyNotify notify, void *data);

/* These three return NULL for one that is absent. */
const char *exchange_header(const Exchange *exchange, const char *name);
const char *exchange_parameter(const Exchange *exchange, const char *name);
const char *exchange_cookie(const Exchange *exchange, const char *name);

guint exchange_count_header(const Exchange *exchange, const char *name);

/* Whether the client takes an answer in that encoding, such as "gzip". */
gboolean exchange_accepts(const Exchange *exchange, const char *encoding);

/* Every parameter of the query, as name and value in turn. */
GStrv exchange_parameters(const Exchange *exchange);

const GString *exchange_body(const Exchange *exchange);

/* The client's address, or its uid, for the log. */
const char *exchange_peer(const Exchange *exchange);

/* The kernel's word on who is at the other end of a Unix socket; UNKNOWN over TCP. */
gint64 exchange_peer_uid(const Exchange *exchange);

/* Copies the body. `headers` is NULL, or names and values in turn up to a NULL. */
void exchange_answer(Exchange *exchange, guint status, const char *content_type, const void *body, gsize size,
                     const char *const *headers);
void exchange_answer_json(Exchange *exchange, guint status, const json_t *document);

typedef enum {
    REFUSAL_BAD_REQUEST,
    REFUSAL_UNAUTHENTICATED,
    REFUSAL_FORBIDDEN,
    REFUSAL_NOT_FOUND,
    REFUSAL_WRONG_METHOD,
    REFUSAL_TOO_SLOW,
    REFUSAL_TOO_LARGE,
    REFUSAL_WRONG_ENCODING,
    REFUSAL_BAD_RECORD,
    REFUSAL_TOO_MANY_CONNECTIONS,
    REFUSAL_TOO_MANY_QUERIES,
    REFUSAL_ANSWER_TOO_LARGE,
    REFUSAL_QUERY_TIMEOUT,
    REFUSAL_FAILED,
    REFUSAL_BUSY,
    REFUSAL_FULL,
    REFUSAL_COUNT,
} Refusal;

#define NO_SUCH_ROUTE "there is no such route (the API is below /api/v1)"

/* Answers {"error": {"code", "message"}} with the refusal's status. The message names the cause and the cure.
 */
void exchange_refuse(Exchange *exchange, Refusal refusal, const char *format, ...) G_GNUC_PRINTF(3, 4);
