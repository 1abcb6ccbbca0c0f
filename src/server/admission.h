/* From a request's body to the records that its token may write. */
#pragma once

#include "record/record.h"
#include "server/routes.h"
#include "server/tokens.h"

enum {
    MOST_RECORDS = 65536, /* in one request */
};

typedef struct {
    Grant grant;
    gboolean compressed;
    gsize most_bytes;   /* once it is decompressed */
    gboolean only_node; /* the sender says that it is no scheduler's controller */
} Admission;

/* Returns all of its records, or NULL with the refusal and its message. */
RecordBatch *admission_read(const Admission *admission, const GString *body, Refusal *refusal,
                            GError **error);

#define WITHHELD_BECAUSE                                                                                     \
    "a token with role=node cannot write the scripts and states from a node's spool (give such nodes a "     \
    "token with cluster=NAME and no role)"

/* Puts a gap in the place of each record that the token may not write, and returns how many those were. */
guint admission_withhold(const Grant *grant, RecordBatch *records);

/* Gives the token's cluster to the records that name none, and returns whether there were any. It comes
 * before all that makes other records from them. */
gboolean admission_place(const Grant *grant, RecordBatch *records);

/* Makes a record say no more of its owner than its token can vouch for. Filters go first, since they may use
 * that. */
void admission_limit(const Grant *grant, void *record);
