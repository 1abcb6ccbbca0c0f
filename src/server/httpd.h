/* HTTP over libmicrohttpd: a thread for each listener, the limits of [server], and a pool for slow handlers.
 */
#pragma once

#include "base/config.h"
#include "server/routes.h"

typedef struct Httpd Httpd;

/* `routes` ends with a zeroed entry. `prefix` is a regular expression for what may stand before their paths.
 * Deadlines are checked from the default main context. */
Httpd *httpd_new(const Config *config, const Route *routes, const char *prefix, void *context);

typedef struct {
    const char *certificate; /* both in PEM; they must outlive the Httpd */
    const char *key;
} TlsIdentity;

/* Takes over the listener, and starts to answer on it. `tls` may be NULL. */
gboolean httpd_serve(Httpd *httpd, int listener, const TlsIdentity *tls, GError **error);

guint httpd_connection_count(Httpd *httpd);

/* Refuses new requests, and waits until the handlers have answered those that they hold. */
void httpd_free(Httpd *httpd);
