#include "server/admission.h"

#include <string.h>

#include "base/compress.h"
#include "base/error.h"
#include "record/claim.h"
#include "record/wire.h"

/* A small body could otherwise grow to gigabytes as it is decoded. */
enum {
    MOST_VALUES_IN_LINE = 500000
};

static gboolean check_lines(const char *text, gsize size, Refusal *refusal, GError **error)
{
    const char *end = text + size;
    for (guint number = 1; text < end; number++) {
        const char *newline = memchr(text, '\n', end - text);
        if (number > MOST_RECORDS) {
            *refusal = REFUSAL_TOO_LARGE;
            return fail(error, ERROR_INVALID, "there are over %d lines (send fewer at once)", MOST_RECORDS);
        }
        gsize length = (newline ? newline + 1 : end) - text;
        if (length > MOST_VALUES_IN_LINE && wire_measure(text, length).values > MOST_VALUES_IN_LINE) {
            *refusal = REFUSAL_TOO_LARGE;
            return fail(error, ERROR_INVALID, "line %u has over %d values (shorten its lists)", number,
                        MOST_VALUES_IN_LINE);
        }
        text += length;
    }
    return TRUE;
}

static gboolean is_schedulers(const Record *record)
{
    return record->kind == RECORD_JOB_STATE || record->kind == RECORD_SUBMISSION;
}

/* A controller with a node's token is told to wait, so that its scripts are not lost to that mistake. What
 * can be set aside or withheld is, so that it does not hold up a node's jobs. */
static gboolean check_node_right(const Record *record, gboolean only_node, Refusal *refusal, GError **error)
{
    gboolean is_state = record->kind == RECORD_JOB_STATE;
    if (is_state && g_strcmp0(((const JobStateRecord *)record)->scheduler, LOGIN_SCHEDULER) == 0)
        return fail(error, ERROR_INVALID,
                    "a token with role=node cannot name the owner of a login session, so only administrators "
                    "will see it (give this host a token with cluster=%s and no role)",
                    record->cluster ? record->cluster : LOGIN_SCHEDULER);
    if (record->kind == RECORD_FOREIGN)
        return fail(error, ERROR_INVALID,
                    "a token with role=node cannot write a record that this release does not know (upgrade "
                    "the server first)");
    if (record->node && g_str_has_prefix(record->node, IMPORTED_NODE_PREFIX))
        return fail(error, ERROR_INVALID,
                    "a token with role=node cannot write imported runs (use one with no role)");
    if (only_node || !is_schedulers(record))
        return TRUE;
    *refusal = REFUSAL_FORBIDDEN;
    return fail(error, ERROR_FAILED,
                "a token with role=node cannot write submissions or job states (give the scheduler's host "
                "one with no role)");
}

static gboolean check_right(const Admission *admission, const Record *record, Refusal *refusal,
                            GError **error)
{
    const Grant *grant = &admission->grant;
    if (grant->role == ROLE_NODE && !check_node_right(record, admission->only_node, refusal, error))
        return FALSE;
    if (!grant->cluster ||
        (record->cluster ? g_str_equal(grant->cluster, record->cluster) : record->kind != RECORD_FOREIGN))
        return TRUE;
    *refusal = REFUSAL_FORBIDDEN;
    return fail(
        error, ERROR_FAILED,
        "this token writes only the cluster %s, not %.64s (give this host that cluster's token, or one "
        "with no cluster if it records two, such as jobs and logins)",
        grant->cluster, record->cluster ? record->cluster : "none");
}

static GBytes *unpack(const Admission *admission, const GString *body, Refusal *refusal, GError **error)
{
    gboolean too_large = body->len > admission->most_bytes;
    GBytes *text = NULL;
    if (admission->compressed && body->len > 0)
        text = decompress_stream(body->str, body->len, admission->most_bytes, &too_large, error);
    else if (!too_large)
        text = g_bytes_new_static(body->str, body->len);
    if (too_large) {
        g_clear_error(error);
        fail(error, ERROR_INVALID,
             "the records come to over %zu bytes (send fewer at once, or raise max_decompressed_size in "
             "[server], which half of max_size in [journal] bounds)",
             admission->most_bytes);
    }
    if (!text)
        *refusal = too_large ? REFUSAL_TOO_LARGE : REFUSAL_BAD_REQUEST;
    return text;
}

RecordBatch *admission_read(const Admission *admission, const GString *body, Refusal *refusal, GError **error)
{
    *refusal = REFUSAL_BAD_RECORD;
    g_autoptr(GBytes) bytes = unpack(admission, body, refusal, error);
    if (!bytes)
        return NULL;
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);
    g_autoptr(RecordBatch) records = record_batch_new();
    if (size > 0 &&
        (!check_lines(text, size, refusal, error) || !wire_decode_lines(text, size, records, error)))
        return NULL;
    for (guint i = 0; i < records->len; i++) {
        if (!check_right(admission, records->pdata[i], refusal, error))
            return NULL;
    }
    return g_steal_pointer(&records);
}

/* A gap's run comes from its record, so that a batch that is sent again counts once. */
guint admission_withhold(const Grant *grant, RecordBatch *records)
{
    guint count = 0;
    for (guint i = 0; grant->role == ROLE_NODE && i < records->len; i++) {
        Record *record = records->pdata[i];
        if (!is_schedulers(record))
            continue;
        GapRecord *gap = record_new_like(RECORD_GAP, record);
        gap->head.time_us = record->time_us;
        gap->run = MAX(record->time_us, 0) ^ record->kind;
        gap->cause = g_strdup("token-refused");
        gap->detail = g_strdup(WITHHELD_BECAUSE);
        gap->count = 1;
        records->pdata[i] = gap;
        record_unref(record);
        count++;
    }
    return count;
}

gboolean admission_place(const Grant *grant, RecordBatch *records)
{
    gboolean changed = FALSE;
    for (guint i = 0; grant->cluster && i < records->len; i++) {
        Record *record = records->pdata[i];
        if (!record->cluster) {
            record->cluster = g_strdup(grant->cluster);
            changed = TRUE;
        }
    }
    return changed;
}

/* With an owner of its choice, a forged stay could claim another user's script, or take over a stay. */
void admission_limit(const Grant *grant, void *record)
{
    if (grant->role == ROLE_NODE)
        record_doubt_owner(record);
}
