/* Puts one job's questions to readers, one at a time, in the default main context.
 *
 * Every node of a large job asks the same of shared storage at the same moment. So answers are cached, a
 * job's first question waits a random time, and the node's rate is limited. */
#pragma once

#include "software/inspections.h"
#include "software/inspector.h"

/* What all jobs on the node share: the cache and the rate. */
typedef struct Desk Desk;

Desk *desk_new(const Inspector *inspector);
void desk_free(Desk *desk);

/* May take groups from the identity that a reader is about to get. FALSE has it asked again in a moment. */
typedef gboolean (*ReaderScreen)(void *context, Identity *identity);
void desk_set_screen(Desk *desk, ReaderScreen screen, void *context);

/* Whether the process sees the same files as this one. */
gboolean desk_shares_mounts(const Desk *desk, const Identity *identity);

typedef struct {
    Inspection inspection;
    const char *path;
    FileStamp stamp;
    GBytes *details;
    const Identity *identity;
    int pid;            /* a way into the mount namespace, while it lives */
    gboolean urgent;    /* it ends the random wait */
    gboolean contained; /* the mount namespace is a container's; such a question waits for no other */
    void *subject;      /* this and the next come back with the answer */
    gint64 time_us;
} Query;

/* `answer` is NULL if there is none, and must not be changed. Of the query, only the inspection, the
 * identity, the subject and the time are set. */
typedef void (*InquiryListener)(void *context, const Query *query, const RecordBatch *answer);

typedef struct Inquiry Inquiry;

Inquiry *inquiry_new(Desk *desk, InquiryListener listener, void *context);
void inquiry_free(Inquiry *inquiry);

/* Its readers then last as long as it does, with what they hold open. */
void inquiry_keep_readers(Inquiry *inquiry);

/* The listener is called once for it, perhaps before this returns, unless the inquiry is freed first. */
void inquiry_ask(Inquiry *inquiry, const Query *query);

/* Ends the random wait. Returns how many questions are still open. */
guint inquiry_hurry(Inquiry *inquiry);
