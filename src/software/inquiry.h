/* Puts one job's questions to readers, one at a time, in the default main context. The first waits a
 * random time, since the job's other nodes are about to ask the same. */
#pragma once

#include "software/desk.h"
#include "software/inspections.h"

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
