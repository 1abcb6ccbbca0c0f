/* An agent's way to its servers, which share one store: it fails over between them, and waits when told to.
 * It belongs to one thread. */
#pragma once

#include "sink/sink.h"

#define RECORDS_ROUTE "/api/v1/records"

typedef struct ServerLink ServerLink;

ServerLink *server_link_new(const SinkSettings *settings, GError **error);
void server_link_free(ServerLink *link);

typedef struct {
    gint64 time_us;      /* by the clock that this host's should agree with; may be UNKNOWN */
    gint64 heartbeat_us; /* how soon the server wants to hear again; may be UNKNOWN */
} ServerReceipt;

typedef struct {
    const char *node;
    const char *cluster;           /* that of its latest batch job; may be NULL */
    gboolean speaks_for_scheduler; /* so the cluster's nodes must agree with this host's clock */
    gboolean only_node;            /* so what its token may not write is not worth holding up the rest for */
} SenderIdentity;

/* Posts the records, which may be none. Succeeds once a server has them on disk,
 * and fails with ERROR_INVALID only if it never will. */
gboolean server_link_post(ServerLink *link, const SenderIdentity *sender, const RecordBatch *records,
                          ServerReceipt *receipt, GError **error);
