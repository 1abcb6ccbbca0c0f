/* A stay's owner on the word of a node that is not trusted with owners. It is kept as a number that no user
 * has, so it can keep the stay from another user's job, but gives nobody a job or a script. */
#pragma once

#include "record/record.h"

static inline gboolean uid_is_claim(gint64 uid)
{
    return uid != UNKNOWN && uid < -1;
}

/* From a uid to the claim of it, and back. */
static inline gint64 uid_flip_claim(gint64 uid)
{
    return -2 - MIN(uid, G_MAXUINT32);
}

/* Makes a claim of any owner that the record names. Doing it again changes nothing. */
static inline void record_doubt_owner(void *record)
{
    NodeTotalsRecord *totals = record;
    if (totals->head.kind == RECORD_NODE_TOTALS && totals->uid >= -1)
        totals->uid = totals->uid >= 0 ? uid_flip_claim(totals->uid) : UNKNOWN;
}

/* Whether it is a user's, on a word that is trusted. */
static inline gboolean uid_is_proven(gint64 uid)
{
    return uid >= 0;
}

/* The uid, whether it is claimed or proven. */
static inline gint64 uid_named(gint64 uid)
{
    return uid_is_claim(uid) ? uid_flip_claim(uid) : uid;
}
