/* A scheduler's log of jobs. One parser serves both the agent, through follower.h, and `jobtrail import`. A
 * new one is a line in accounting.c. */
#pragma once

#include "base/config.h"
#include "record/record.h"

/* What the log says of one attempt. */
typedef struct {
    /* NULL if there is nothing to tell. The caller gives it its time_us; and, where it has none, a cluster,
     * the format's name as `scheduler`, STATE_FROM_ACCOUNTING, and the uid of its user. An import takes only
     * those with ended_us. */
    JobStateRecord *state;
    gint64 cpu_us; /* this and the next start as UNKNOWN, and are for imports */
    gint64 peak_memory_bytes;
    const char *logged_id; /* optional, for a follower's `amend`; it may point into the line */
} AccountingEntry;

#define ACCOUNTING_ENTRY_INIT ((AccountingEntry){NULL, UNKNOWN, UNKNOWN})
void accounting_entry_clear(AccountingEntry *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AccountingEntry, accounting_entry_clear)

typedef struct {
    const char *name; /* the scheduler's, as in its SchedulerType */

    /* `line` is not blank, has no line end, and may be changed. Unless `ended`, it is a file's last and may
     * have been cut anywhere. Fails, with the reason alone, for a line that cannot be read. */
    gboolean (*parse)(void *parser, char *line, gboolean ended, AccountingEntry *entry, GError **error);

    /* The cluster's name as an agent on this host has it, or NULL. For states that name none. Optional. */
    char *(*local_cluster)(const Config *config);

    /* The rest is optional, for a parser that remembers earlier lines. Without `open`, `parser` is NULL. */
    void *(*open)(void);
    void (*close)(void *parser);

    /* Whether it has read a part of an entry, so that a restart must not go on from here. */
    gboolean (*is_amid_entry)(void *parser);

    /* At the end of each file: gives or drops the entry that it is amid. Fails like `parse`. */
    gboolean (*finish_file)(void *parser, AccountingEntry *entry, GError **error);

    /* What it remembers, as text for the agent to keep with its place in the log. */
    void (*save)(void *parser, GString *text);
    void (*restore)(void *parser, const char *text);
} AccountingFormat;

/* NULL-terminated. */
extern const AccountingFormat *const accounting_formats[];

/* Fills in what a parser may leave out, but for the time. May wait for the name service. */
void accounting_complete(const AccountingFormat *format, const char *cluster, JobStateRecord *state);
