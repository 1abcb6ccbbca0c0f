/* Which store a data directory has: its own SQLite file, or the ClickHouse database in [store]. */
#pragma once

#include "base/config.h"

/* [store]. */
extern const ConfigKey store_keys[];

/* If [store] has a url, store_open of this very directory opens that from now on. Call it from the main
 * thread, before others use a store. `config` must outlast the last store_open. */
gboolean store_locate(const Config *config, const char *data_directory, GError **error);

/* For messages: the url, or else the directory. */
const char *store_location(const char *data_directory);

gboolean store_is_remote(const char *data_directory);
