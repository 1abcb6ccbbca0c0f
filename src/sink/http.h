/* An HTTP client that talks to one configured server and no other: it follows no redirect and uses no proxy.
 * libcurl is loaded when the first is made, since it and its libraries take 7 ms and 7 MB to start. */
#pragma once

#include "base/config.h"

/* Belongs to one thread at a time, and keeps its connection between requests. */
typedef struct HttpClient HttpClient;

/* Takes `url`, `certificate_file`, `key_file`, `ca_file` and `timeout` from a [sink.NAME] section. Call it
 * from the main thread. */
HttpClient *http_client_new(const Config *config, const char *section, GError **error);

/* The same, with `url` in place of the section's. */
HttpClient *http_client_new_for(const char *url, const Config *config, const char *section, GError **error);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

typedef struct {
    const char *url; /* NULL for the configured one; else an absolute path, or a URL on the same server */
    const char *content_type;
    const GString *body; /* NULL makes it a GET */
    const char *content_encoding;
    const char *authorization;
} HttpRequest;

/* Returns the answer's body, of at most 1 MiB, whatever its status. NULL if no whole answer came in time. */
GString *http_exchange(HttpClient *client, const HttpRequest *request, long *status, GError **error);

/* What the last answer's Retry-After asked for; 0 if it had none in seconds. */
gint64 http_retry_after_us(const HttpClient *client);

/* Whether what it sends can be read on the network: it has no TLS, and its server is not on loopback. */
gboolean http_is_exposed(const HttpClient *client);
