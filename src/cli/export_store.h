/* `export --store`: copies a data directory's SQLite store into the ClickHouse database of [store]. */
#pragma once

#include "cli/source.h"

gboolean export_to_store(Call *call, GError **error);
