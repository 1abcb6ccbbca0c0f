/* Who sent a request, by MUNGE or by the kernel. */
#pragma once

#include "server/realms.h"
#include "server/routes.h"

typedef struct {
    const Realm *realm;
    gint64 uid;
    gboolean by_cookie;
} Caller;

/* The URLs that a credential may be made out to. `address` is the HOST:PORT that the server listens on. */
GStrv proof_list_urls(const Config *config, const char *address);

gboolean proof_has_credential(const Exchange *exchange);

/* Waits for munged. If it returns FALSE, it has refused the request. */
gboolean proof_check(Exchange *exchange, const GPtrArray *realms, GStrv urls, Caller *caller);
