/* A question in, a JSON document out. The command line prints these documents, and so can a server. */
#pragma once

#include "record/json.h"
#include "software/rules.h"
#include "store/store.h"

/* `question` is a subcommand's name, such as "show". `parameters` maps an option's name, or "job", to its
 * value as typed. An unknown question or parameter, or a bad value, is an ERROR_USAGE. `rules` may be NULL
 * unless api_needs_rules says otherwise. */
json_t *api_answer(Store *store, const Rules *rules, const Viewer *viewer, const char *question,
                   GHashTable *parameters, GError **error);

gboolean api_needs_rules(const char *question, GHashTable *parameters);

/* Flags for json_dumps that print seconds and rates without binary noise. */
#define API_DUMP_FLAGS JSON_REAL_PRECISION(15)
