/* One use of the command line: what was typed, whom to ask, and where the answer goes. */
#pragma once

#include "cli/command.h"
#include "cli/page.h"
#include "cli/remote.h"
#include "record/json.h"
#include "software/rules.h"
#include "store/store.h"

typedef enum {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_CSV,
} OutputFormat;

struct Call {
    const Command *command;
    GHashTable *parameters; /* the command's options by name; a flag's value is "true" */
    char **operands;        /* NULL-terminated */
    const char *data;       /* --data, or NULL */
    const char *server;     /* --server, or NULL */
    const char *config;     /* --config, or NULL */
    OutputFormat format;
    gboolean version;

    int descriptor;
    Page *page; /* what call_flush will write there */
    int status; /* the exit status, unless the command fails */

    gboolean local; /* no server is to be asked */
    Remote *remote;
    Store *store;
    Viewer viewer;
    Config *settings;
    Rules *rules;
};

/* Writes to standard output. */
Call *call_new(void);
void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

const char *call_get(const Call *call, const char *name);

/* NULL takes the parameter away. */
void call_set(Call *call, const char *name, const char *value);

/* --config, else $JOBTRAIL_CONFIG, else NULL for the site's file. */
const char *call_config_path(const Call *call);

/* Each is loaded when it is first needed, and lasts as long as the call. */
const Config *call_settings(Call *call, GError **error);
const Rules *call_rules(Call *call, GError **error);

/* Fills in `store`, for reading, and `viewer`, unless that is done. Fails with ERROR_NOT_FOUND if there is no
 * store. */
gboolean call_open_store(Call *call, GError **error);

/* Asks with the call's parameters. The first question chooses the store or the server. */
json_t *call_ask(Call *call, const char *question, GError **error);

/* Asks about the call's job, with none of its other parameters but `flag`, which may be NULL. */
json_t *call_ask_about_job(Call *call, const char *question, const char *flag, GError **error);

/* Puts the document on the page as JSON or CSV, if the call wants either, and says whether it did.
 * `columns` is as in csv.h. */
gboolean call_put_data(Call *call, const json_t *document, const char *columns);

/* Starts an empty page for another descriptor. */
void call_redirect(Call *call, int descriptor);

/* Writes the page and empties it. A reader that has gone, as `head` does, is no failure. */
gboolean call_flush(Call *call, GError **error);
