/* Serves the dashboard of one store to the one who runs it, on loopback. It writes nothing. */
#pragma once

#include "base/config.h"
#include "record/json.h"
#include "store/viewer.h"

typedef struct LocalServer LocalServer;

/* `config` and `viewer` must outlive the result. Needs the default main context to run. */
LocalServer *local_server_start(Config *config, const char *data_directory, const Viewer *viewer,
                                const char *address, GError **error);
void local_server_stop(LocalServer *local);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocalServer, local_server_stop)

/* {"url", "expires"} */
json_t *local_server_make_link(LocalServer *local);
