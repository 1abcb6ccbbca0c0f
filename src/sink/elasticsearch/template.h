/* The index template. It uses only what Elasticsearch from 7.8 and OpenSearch both have. */
#pragma once

#include "sink/elasticsearch/server.h"

/* Installs it, unless the server has one of that name, which the site may have edited. If the user may not,
 * it is written to `copy_path`, unless that is NULL, for someone who may. */
gboolean template_install(const SearchServer *server, const char *copy_path, GError **error);
