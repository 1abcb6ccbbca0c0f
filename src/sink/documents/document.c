#include "sink/documents/document.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "api/api.h"
#include "api/document.h"
#include "base/list.h"
#include "record/claim.h"
#include "record/schema.h"
#include "record/wire.h"
#include "sink/finished_jobs.h"

#define LATEST_TIME_US (G_GINT64_CONSTANT(253402128000) * SECOND_US) /* 9999-12-30 */
#define LONGEST_KEY 256 /* an Elasticsearch id may have 512 bytes */
#define EXACT_SUFFIX "_base64"

const char *const stream_names[] = {"submissions", "jobs", "records"};

static void document_free(void *pointer)
{
    Document *document = pointer;
    g_clear_pointer(&document->submission, record_unref);
    g_free(document->key);
    g_free(document->id);
    free(document->text);
    g_free(document->digest);
    g_free(document->refusal);
    g_free(document);
}

GPtrArray *documents_new(void)
{
    return g_ptr_array_new_with_free_func(document_free);
}

void document_refuse(Document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(document->refusal);
    document->refusal = g_strdup_vprintf(format, arguments);
    document->fate = DOCUMENT_REFUSED;
    va_end(arguments);
}

static char *key_of(const Record *head)
{
    const char *subject = head->job ? head->job : head->node;
    g_autofree char *cluster = g_uri_escape_string(head->cluster ? head->cluster : "", NULL, FALSE);
    g_autofree char *escaped = g_uri_escape_string(subject ? subject : "", NULL, FALSE);
    g_autofree char *key = g_strconcat(cluster, ":", escaped, NULL);
    return strlen(key) <= LONGEST_KEY ? g_steal_pointer(&key)
                                      : g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
}

static Document *document_new(Stream stream, const char *kind, const Record *head, gint64 time_us)
{
    Document *document = g_new(Document, 1);
    *document = (Document){stream, kind, key_of(head), .time_us = CLAMP(time_us, 0, LATEST_TIME_US)};
    return document;
}

static void set_text(Document *document, const json_t *object)
{
    document->text = json_dumps(object, JSON_COMPACT | API_DUMP_FLAGS);
    document->size = strlen(document->text);
    document->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, document->text, -1);
}

static json_t *readable(const char *text, gsize size)
{
    g_autofree char *valid = g_utf8_make_valid(size > 0 ? text : "", (gssize)size);
    return json_string_nocheck(valid);
}

static json_t *readable_bytes(GBytes *bytes)
{
    return bytes ? readable(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : json_string("");
}

/* Names, paths and reasons can hold a secret too. Returns whether it changed the value. */
static gboolean redact_strings(const Redactor *redactor, json_t *value)
{
    if (json_is_string(value)) {
        g_autoptr(GBytes) clean =
            redactor_apply_to_text(redactor, json_string_value(value), json_string_length(value));
        g_autoptr(json_t) string = clean ? readable_bytes(clean) : NULL;
        return string && json_string_set_nocheck(value, json_string_value(string)) == 0;
    }
    gboolean changed = FALSE;
    for (gsize i = 0; i < json_array_size(value); i++)
        changed |= redact_strings(redactor, json_array_get(value, i));
    for (void *place = json_object_iter(value); place; place = json_object_iter_next(value, place)) {
        const char *name = json_object_iter_key(place);
        if (g_str_has_suffix(name, EXACT_SUFFIX) || !redact_strings(redactor, json_object_iter_value(place)))
            continue;
        g_autofree char *exact_name = g_strconcat(name, EXACT_SUFFIX, NULL);
        json_object_del(value, exact_name);
    }
    return changed;
}

static void name_claim(json_t *object)
{
    gint64 uid = json_get_number(object, "uid");
    if (!uid_is_claim(uid))
        return;
    json_put_number(object, "uid", UNKNOWN);
    json_put_number(object, "claimed_uid", uid_named(uid));
}

/* Of two variables with one name the first counts, as for getenv. */
static json_t *environment_map(GBytes *environment)
{
    json_t *map = json_object();
    for (const char *item = NULL; (item = list_next(environment, item));) {
        gsize length = strcspn(item, "=");
        const char *value = item + length + (item[length] == '=');
        g_autofree char *name = g_utf8_make_valid(item, (gssize)length);
        if (*name && !json_object_get(map, name))
            json_object_set_new(map, name, readable(value, strlen(value)));
    }
    return map;
}

/* The environment is redacted again, since stored history may be older than the site's patterns. */
static SubmissionRecord *redacted_submission(const void *record, Redactor *redactor, gboolean redacts_script)
{
    SubmissionRecord *copy = record_copy(record);
    redactor_apply(redactor, copy);
    gsize size = 0;
    const char *script = copy->script && redacts_script ? g_bytes_get_data(copy->script, &size) : NULL;
    GBytes *clean = size > 0 ? redactor_apply_to_text(redactor, script, size) : NULL;
    if (clean) {
        g_bytes_unref(copy->script);
        copy->script = clean;
    }
    return copy;
}

static void put_readable(json_t *object, const char *name, const char *text)
{
    json_object_set_new(object, name, readable(text, text ? strlen(text) : 0));
}

static Document *of_submission(SubmissionRecord *submission)
{
    const Record *head = &submission->head;
    Document *document = document_new(STREAM_SUBMISSIONS, "submission", head, head->time_us);
    document->submission = submission;
    document->id = g_strdup_printf("%s:%" G_GINT64_FORMAT, document->key, head->time_us);
    g_autoptr(json_t) object = json_object();
    put_readable(object, "id", head->job);
    document_put_time(object, "timestamp", document->time_us, CLOCK_MILLISECONDS);
    put_readable(object, "cluster", head->cluster);
    json_object_set_new(object, "script", readable_bytes(submission->script));
    json_object_set_new(object, "environment",
                        submission->environment ? environment_map(submission->environment) : json_null());
    set_text(document, object);
    return document;
}

Document *document_of_record(const void *record, Redactor *redactor, gboolean redacts_scripts)
{
    const Record *head = record;
    if (head->kind == RECORD_SUBMISSION)
        return of_submission(redacted_submission(record, redactor, redacts_scripts));
    Document *document = document_new(STREAM_RECORDS, record_schema(head->kind)->name, head, head->time_us);
    auto_record Record *copy = record_copy(record);
    redactor_apply(redactor, copy);
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(copy, line);
    g_autoptr(json_t) object = json_loadb(line->str, line->len, 0, NULL);
    redact_strings(redactor, object);
    name_claim(object);
    document_put_time(object, "timestamp", document->time_us, CLOCK_MILLISECONDS);
    set_text(document, object);
    document->id = g_strndup(document->digest, 40);
    return document;
}

/* The start dates it, because that is known both while the job runs and after its end. */
Document *document_of_job(const Job *job, json_t *summary, const Redactor *redactor)
{
    const JobStateRecord *state = job->state;
    gboolean finished = job_is_finished(job);
    gint64 time_us = state->started_us != UNKNOWN ? state->started_us : state->submitted_us;
    Document *document = document_new(STREAM_JOBS, finished ? "job" : "running", &state->head,
                                      time_us != UNKNOWN ? time_us : state->ended_us);
    document->id = g_strdup_printf("%s:%" G_GINT64_FORMAT ":%" G_GINT64_FORMAT, document->key, state->attempt,
                                   document->time_us / SECOND_US);
    redact_strings(redactor, summary);
    name_claim(summary);
    json_put_text(summary, "kind", document->kind);
    gint64 told_us = finished ? CLAMP(state->ended_us, 0, LATEST_TIME_US) : g_get_real_time();
    document_put_time(summary, "timestamp", told_us, CLOCK_MILLISECONDS);
    set_text(document, summary);
    return document;
}

char *document_period(const Document *document, const char *period, gboolean local, const char *separator)
{
    if (g_str_equal(period, "none"))
        return NULL;
    time_t seconds = document->time_us / SECOND_US;
    struct tm date;
    (local ? localtime_r : gmtime_r)(&seconds, &date);
    GString *name = g_string_new(NULL);
    g_string_printf(name, "%04d", date.tm_year + 1900);
    if (!g_str_equal(period, "yearly"))
        g_string_append_printf(name, "%s%02d", separator, date.tm_mon + 1);
    if (g_str_equal(period, "daily"))
        g_string_append_printf(name, "%s%02d", separator, date.tm_mday);
    return g_string_free(name, FALSE);
}
