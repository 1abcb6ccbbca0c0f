/* Where a call's answers come from: a store on this host, or a server. */
#pragma once

#include "cli/call.h"

/* Sets the call's `local` or its `remote`, unless that is done. The first question does it too. */
gboolean source_choose(Call *call, GError **error);

/* The whole answer, however many pages it takes. */
json_t *source_ask(Call *call, const char *question, GHashTable *parameters, GError **error);

/* For a question with pages: hands over each one's items in turn, until `visit` fails. */
typedef gboolean PageVisitor(void *context, json_t *items, GError **error);
gboolean source_visit_pages(Call *call, const char *question, GHashTable *parameters, PageVisitor *visit,
                            void *context, GError **error);

/* Puts [store] in the place of the directory's own store, unless the call means that. */
gboolean call_locate_store(Call *call, const char *directory, GError **error);
