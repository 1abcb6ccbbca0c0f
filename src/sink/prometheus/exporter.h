/* Serves one page at /metrics. libmicrohttpd is loaded when the first is made, since it brings a TLS library.
 */
#pragma once

#include "sink/sink.h"

typedef struct Exporter Exporter;

/* Called from the exporter's own thread. */
typedef GString *(*PageMaker)(void *context);

/* Takes `listen`, `certificate_file`, `key_file` and the credentials to ask for from the sink's section. */
Exporter *exporter_new(const SinkSettings *settings, PageMaker make_page, void *context, GError **error);
void exporter_free(Exporter *exporter);
