/* Asks servers that share one store, and fails over between them. */
#pragma once

#include "base/config.h"
#include "record/json.h"

typedef struct Remote Remote;

/* `urls` has spaces or commas between them. `config` must outlive the result. */
Remote *remote_new(const char *urls, const Config *config, GError **error);
void remote_free(Remote *remote);

/* The document at that path and query. */
json_t *remote_get(Remote *remote, const char *target, GError **error);

/* As api_answer_page, with the errors that it gave on the server. */
json_t *remote_ask(Remote *remote, const char *question, GHashTable *parameters, GError **error);
