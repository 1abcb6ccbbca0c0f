/* A question in, a JSON document out. The command line prints these documents, and so can a server. */
#pragma once

#include "record/json.h"
#include "software/rules.h"
#include "store/paging.h"

enum {
    API_USUAL_PAGE = 100,
    API_LARGEST_PAGE = 1000,
};

typedef struct {
    Store *store;
    const Viewer *viewer;
    GHashTable *parameters;
    const Rules *rules;
    JobCursor *cursor; /* NULL for all at once */
    gint64 most_rows;  /* 0 for no bound */
} Request;

/* `question` is a subcommand's name, such as "show". `parameters` maps an option's name, or "job", to its
 * value as typed. An unknown question or parameter, or a bad value, is an ERROR_USAGE. `rules` may be NULL
 * unless api_needs_rules says otherwise. */
json_t *api_answer(Store *store, const Rules *rules, const Viewer *viewer, const char *question,
                   GHashTable *parameters, GError **error);

/* The same, but a question with pages gives {"items", "next"}. Its "limit" is then a page's size, and "next"
 * is null or the "cursor" of the following page. */
json_t *api_answer_page(const Request *request, const char *question, GError **error);

gboolean api_needs_rules(const char *question, GHashTable *parameters);
gboolean api_has_pages(const char *question);

/* It owns its names and values. */
GHashTable *api_copy_parameters(GHashTable *parameters);

/* The ERROR_INVALID of an answer that is beyond a server's limit. Returns FALSE. */
gboolean api_fail_too_large(GError **error);

/* Flags for json_dumps that print seconds and rates without binary noise. */
#define API_DUMP_FLAGS JSON_REAL_PRECISION(15)
