/* Registers records with an SGAS server. */
#pragma once

#include "base/http.h"

/* Asks the server where software accounting goes, and posts the document there. */
gboolean sgas_register(HttpClient *client, const GString *document, GError **error);
