/* How a scheduler's users ask for things, so that advice can be in their own terms. */
#pragma once

#include "record/record.h"

/* What a job asks for. Each figure is the whole job's, or UNKNOWN. */
typedef struct {
    gint64 nodes;
    gint64 cpus;
    gint64 memory_bytes;
    gint64 gpus;
    gint64 time_limit_us;
} Wish;

#define WISH_UNKNOWN ((Wish){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

typedef enum {
    SLIP_LATE, /* it comes after the first command */
    SLIP_INDENTED,
    SLIP_DASH, /* its option starts with a typographic dash */
} Slip;

typedef struct {
    guint line; /* from 1 */
    Slip slip;
    char *text;
} IgnoredDirective;

enum {
    KEEP_IGNORED_DIRECTIVES = 20,
    LONGEST_DIRECTIVE = 1024, /* bytes; a longer line is not read */
};

/* What a job's scheduler made of the directives in its script. */
typedef struct {
    /* A grant between these two is what the script asked for, as the scheduler rounds it. What it asks for
     * each node or CPU is counted over those that were granted. */
    Wish least, most;
    gboolean memory_is_virtual; /* the limit is on address space */
    GArray *ignored;            /* IgnoredDirective, the first few */
    guint ignored_count;
    guint first_command_line;
    GHashTable *options; /* the dialect's own */
} Directives;

/* `submission` may be NULL. With no script, or a scheduler that reads none, nothing is asked or ignored. */
Directives *directives_read(const JobStateRecord *job, const SubmissionRecord *submission);
void directives_free(Directives *directives);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Directives, directives_free)

/* The options that ask for the known figures of `wish` in place of what `job` had, such as "--mem=12G" or
 * "request_memory = 12GB". They are rounded up. NULL where the job's scheduler has none, as for
 * `jobtrail run`. They are in the terms that the job was submitted with, such as --mem-per-cpu, since a
 * scheduler may refuse two forms of one option. `submission` may be NULL. */
char *dialect_spell_as_submitted(const JobStateRecord *job, const SubmissionRecord *submission,
                                 const Wish *wish);

/* Whether a scheduler sets this variable, to tell a job of itself. One that users set to ask for something
 * does not count. */
gboolean dialect_sets_variable(const JobStateRecord *job, const char *name);

/* How many tasks the job asked for, as its environment at run time tells; NULL if it does not. */
const char *dialect_tasks(const JobStateRecord *job, GBytes *environment);
