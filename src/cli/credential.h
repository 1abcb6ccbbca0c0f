/* Proves the user to a server. libmunge is loaded on first use, so that nothing else needs it. */
#pragma once

#include "base/config.h"

/* The Authorization header's value for that one request to that one server. */
char *credential_make(const Config *config, const char *url, const char *target, GError **error);
