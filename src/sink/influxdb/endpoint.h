/* Where lines are posted, and what each answer means. */
#pragma once

#include "sink/sink.h"

typedef enum {
    WRITE_DONE,
    WRITE_LATER, /* the fault is not in the lines */
    WRITE_TOO_LARGE,
    WRITE_REFUSED, /* some line will never be taken; others may have been */
    WRITE_EXPIRED, /* likewise, for being older than the database keeps */
} WriteOutcome;

typedef struct Endpoint Endpoint;

Endpoint *endpoint_new(const SinkSettings *settings, GError **error);
void endpoint_free(Endpoint *endpoint);

/* The latest time that the database is known to find too old; -1 if there is none. */
gint64 endpoint_expired_us(const Endpoint *endpoint);

/* Sets the error unless it is done. */
WriteOutcome endpoint_write(Endpoint *endpoint, const GString *lines, GError **error);
