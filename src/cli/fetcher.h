/* GETs from a jobtrail server as the user. It follows no redirect, uses no proxy, and takes none of the
 * agents' private files from [client]. libcurl is loaded when the first is made. */
#pragma once

#include "base/config.h"

typedef struct Fetcher Fetcher;

/* `config` must outlive it. */
Fetcher *fetcher_new(const Config *config, GError **error);
void fetcher_free(Fetcher *fetcher);

/* Checks that it is http://HOST, https://HOST or unix:PATH. */
gboolean fetcher_check_url(const char *url, GError **error);

/* The answer's body, whatever its status. NULL if no whole answer came. */
GString *fetcher_get(Fetcher *fetcher, const char *url, const char *target, long *status, GError **error);
