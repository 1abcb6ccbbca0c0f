/* The route that takes records. A thread of its own decodes and filters them, and the journal answers each
 * request once its records are on disk. */
#pragma once

#include "server/parts.h"

Reception *reception_new(Server *server);

/* Only once every request is answered. */
void reception_free(Reception *reception);

void reception_admit(void *server, Exchange *exchange);
void reception_handle(void *server, Exchange *exchange);

typedef struct {
    gint64 records[RECORD_KIND_COUNT]; /* written to the journal */
    gint64 requests;                   /* accepted */
    gint64 withheld;                   /* records that their token may not write */
    gint64 body_bytes;
    gboolean refusing; /* the journal or the disk was full a moment ago */
} ReceptionState;

ReceptionState reception_state(Reception *reception);
