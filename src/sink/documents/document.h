/* The JSON documents that the kafka, elasticsearch and files sinks carry. docs/archive.md has their fields.
 */
#pragma once

#include "record/job.h"
#include "record/json.h"
#include "record/redact.h"

typedef enum {
    STREAM_SUBMISSIONS,
    STREAM_JOBS,
    STREAM_RECORDS,
    STREAM_COUNT,
} Stream;

extern const char *const stream_names[STREAM_COUNT];

typedef enum {
    DOCUMENT_UNSENT,
    DOCUMENT_ACCEPTED,
    DOCUMENT_REFUSED, /* for ever */
} DocumentFate;

typedef struct {
    Stream stream;
    const char *kind;
    char *key;      /* "CLUSTER:JOB", or "CLUSTER:NODE" where there is no job; percent-encoded */
    char *id;       /* the same whenever it is made; a job's summaries share one */
    gint64 time_us; /* which dates its index or folder; likewise, and within the years 1970 to 9999 */
    char *text;     /* one line, without its end */
    gsize size;
    char *digest;                 /* of the text */
    SubmissionRecord *submission; /* as redacted as the text; NULL in other streams */
    DocumentFate fate;
    char *refusal; /* the reason */
} Document;

/* An array that owns its documents. */
GPtrArray *documents_new(void);

/* sarchive's document for a submission, and else the record's wire form. */
Document *document_of_record(const void *record, Redactor *redactor, gboolean redacts_scripts);

/* `summary` is changed. */
Document *document_of_job(const Job *job, json_t *summary, const Redactor *redactor);

void document_refuse(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The time's year, month or day, for the `period` "yearly", "monthly" or "daily". NULL for "none". */
char *document_period(const Document *document, const char *period, gboolean local, const char *separator);

/* Several types of sink have these keys, and must declare them alike. */
/* clang-format off */
#define DOCUMENT_KEYS {"sink.*", "redact_scripts", CONFIG_BOOLEAN}, \
                      {"sink.*", "running_interval", CONFIG_DURATION, "5 min", "1s"}
#define PERIOD_KEY {"sink.*", "period", CONFIG_CHOICE, "monthly", "daily monthly yearly none"}
/* clang-format on */
