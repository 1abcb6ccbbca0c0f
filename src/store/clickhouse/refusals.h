/* What ClickHouse means when it refuses a request. */
#pragma once

#include <glib.h>

typedef enum {
    REFUSED_OTHER,
    REFUSED_DENIED,
    REFUSED_LATE,
    REFUSED_TOO_LARGE,
    REFUSED_TURN,   /* another insert is waiting for its quorum */
    REFUSED_BEHIND, /* a replica lacks an insert */
} Refused;

/* `advice` is what to do about it, or NULL for REFUSED_TOO_LARGE. */
Refused refusal_read(long status, const char *text, const char **advice);
