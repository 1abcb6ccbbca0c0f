/* A file of lines that says what has reached the output, so that a restart need not send it all again.
 * A line that is lost costs no more than a repeat, so nothing here is synced and nothing fails. */
#pragma once

#include <glib.h>

typedef struct Ledger Ledger;

/* `line` has no newline. It may be damaged. */
typedef void (*LedgerReader)(void *data, char *line);

/* Calls `reader` for each line that the file holds, the oldest first. */
Ledger *ledger_open(const char *directory, const char *name, LedgerReader reader, void *data);
void ledger_close(Ledger *ledger);

/* `lines` each end with a newline. */
void ledger_append(Ledger *ledger, const GString *lines);

/* Whether it is time to replace the file: most of it is stale, or a write has failed. */
gboolean ledger_is_stale(const Ledger *ledger, guint live_lines);

void ledger_replace(Ledger *ledger, const GString *lines);
