/* Turns the facts about one raw id into jobs. It is a pure function of them, so the order in which they
 * came cannot matter. docs/store.md states the rules. */
#pragma once

#include "base/clock.h"
#include "record/record.h"

/* How far the clocks of the scheduler, its spool and the nodes may differ. */
#define BINDING_SLACK_US (120 * SECOND_US)

/* The owner of a submission that two users have a claim to. */
#define BINDING_DISPUTED (-1)

typedef struct {
    JobStateRecord *state;
    gint64 queued_us; /* when it was submitted, or else the earliest time known of it */
} Attempt;

/* One use of the id: a job, with one owner. */
typedef struct {
    GPtrArray *attempts; /* Attempt, by number; never empty */
    gint64 uid;
    gboolean placeholder; /* the scheduler has said nothing of it */
    gboolean doubtful;    /* only the completion log, which users can forge, says who owns it */
    gint64 submission;    /* a Spooled's id, or UNKNOWN */
} Generation;

typedef struct {
    gint64 id; /* the caller's */
    char *node;
    gint64 first_seen_us;
    char *scheduler;
    gint64 uid;
    gint64 ended_us;
    const Attempt
        *attempt; /* a result; NULL for an imported run that belongs to no job, or a repeat of a stay */
} Stay;

/* A submission, without its content. */
typedef struct {
    gint64 id; /* the caller's */
    char *job;
    gint64 time_us;
    gint64 uid; /* for one of this id, a result; for one of another, the result that its own id gave */
} Spooled;

typedef struct {
    char *cluster;
    char *job;
    RecordBatch *states;    /* the one that holds for each key */
    GArray *stays;          /* Stay, by first_seen_us and node */
    GArray *submissions;    /* Spooled of this id, by time */
    GArray *borrowed;       /* Spooled of the other ids that the states name, by time */
    GPtrArray *generations; /* the result, the earliest first */
} Binding;

Binding *binding_new(const char *cluster, const char *job);
void binding_free(Binding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binding, binding_free)

/* Call it once, when the facts are filled in. */
void binding_solve(Binding *binding);

Attempt *generation_first(const Generation *generation);
Attempt *generation_last(const Generation *generation);

/* Brings any time into a range in which sums and differences cannot overflow. */
gint64 time_bounded(gint64 time_us);

/* How far a time lies outside a span. An UNKNOWN end leaves it open. */
gint64 time_distance(gint64 time_us, gint64 start_us, gint64 end_us);
