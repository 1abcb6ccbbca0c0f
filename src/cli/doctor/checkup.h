/* One run of `jobtrail doctor`. Each check has a process of its own, since anything that it touches may hang.
 * It therefore frees only what is convenient, and hands on nothing but its lines and `facts`. */
#pragma once

#include "cli/call.h"

typedef enum {
    CHECK_OK,
    CHECK_WARNING,
    CHECK_BROKEN,
    CHECK_UNCHECKED, /* it could not be told */
    CHECK_SKIPPED,   /* this host has no such thing */
} CheckState;

typedef struct {
    Call *call;
    char *data_directory;
    const char *timeout; /* for one answer, as it was written */
    gint64 timeout_us;
    gint64 patience_us; /* for a check's next line, after which it is killed */
    json_t *facts;      /* what the checks so far have found out */
    json_t *lines;

    const char *check;   /* the name that the next line gets */
    const char *subject; /* and what it is about, or NULL */
    int pipe;
} Checkup;

typedef struct {
    const char *name;
    void (*run)(Checkup *checkup);
    const char *needs; /* a check that must have set the fact of its own name, or NULL */
} Check;

/* `checks` ends with a zeroed entry. Adds to `lines`. */
void checkup_run(Checkup *checkup, const Check *checks);

/* Adds a line. `advice` may be NULL. */
void checkup_say(Checkup *checkup, CheckState state, const char *advice, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The same from an error, whose own advice comes before `advice`. What only a plain user is refused is
 * CHECK_UNCHECKED. */
void checkup_blame(Checkup *checkup, CheckState state, const char *advice, const GError *error);

/* Gives the present check that much longer for its next line. */
void checkup_extend(Checkup *checkup, gint64 more_us);

void checkup_note(Checkup *checkup, const char *fact, gboolean value);
gboolean checkup_knows(const Checkup *checkup, const char *fact);
