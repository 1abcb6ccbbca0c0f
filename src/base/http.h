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

/* The same, but it shows no certificate, and takes `ca_file` only if the URL has TLS. The URL may also be
 * "unix:PATH", and a request's is then that with the route after it. */
HttpClient *http_client_new_anonymous(const char *url, const Config *config, const char *section,
                                      GError **error);
gboolean http_is_socket(const char *url);

void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

/* From now on, requests carry the section's `user` and `password_file`, or its `token_file` behind
 * `token_scheme` ("Bearer", "Token", "ApiKey"), if it has any. After a 401 or 403 the file is read again, so
 * a new secret needs no restart. */
gboolean http_client_log_in(HttpClient *client, const Config *config, const char *section,
                            const char *token_scheme, GError **error);

typedef struct {
    const char *url; /* NULL for the configured one; else an absolute path, or a URL on the same server */
    const char *content_type;
    const GString *body; /* NULL makes it a GET */
    const char *content_encoding;
    const char *authorization; /* NULL for that of http_client_log_in */
    const char *method;        /* such as "PUT"; NULL for GET or POST */
    gsize largest_answer;      /* 0 for 1 MiB */
    gint64 timeout_us;         /* 0 for the configured one */
} HttpRequest;

/* Returns the answer's body, whatever its status. NULL if no whole answer came in time. */
GString *http_exchange(HttpClient *client, const HttpRequest *request, long *status, GError **error);

/* The start of what a server said, without the client's secret, in case it was echoed. For messages. */
char *http_quote(const HttpClient *client, const char *text);

/* "SCHEME://HOST[:PORT]". Messages name this and never the url, whose query may hold a password. */
const char *http_origin(const HttpClient *client);

/* What the last answer's Retry-After asked for; 0 if it had none in seconds. */
gint64 http_retry_after_us(const HttpClient *client);

/* Whether what it sends can be read on the network: it has no TLS, and its server is not on loopback. */
gboolean http_is_exposed(const HttpClient *client);
