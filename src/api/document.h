/* Fields that several documents have. As in record/json.h, unknown is null. */
#pragma once

#include "base/clock.h"
#include "record/job.h"
#include "record/json.h"

#define MICROJOULES G_GINT64_CONSTANT(1000000) /* in a joule */

void document_put_time(json_t *object, const char *name, gint64 time_us, ClockPrecision precision);
void document_put_quotient(json_t *object, const char *name, gint64 value, gint64 divisor);
void document_put_seconds(json_t *object, const char *name, gint64 duration_us);
void document_put_boolean(json_t *object, const char *name, gint64 value);

/* The name of `value` in the NULL-terminated `names`. */
void document_put_choice(json_t *object, const char *name, gint64 value, const char *const *names);

void document_put_usage(json_t *object, const Usage *usage, gint64 peak_memory_bytes);

/* Rounded to three decimals. NAN is unknown. */
json_t *document_figure(double figure);

/* Sorts objects by a text, or with the largest number first. `second` may name a number to add to that.
 * Unknown comes last, and equals keep their order. */
void document_sort(json_t *array, const char *first, const char *second);

/* Which job it is, and whose. */
void document_put_identity(json_t *document, const Job *job);

/* What the scheduler says of it. */
json_t *document_job_state(const Job *job);

/* What is known of a job without its parts. */
json_t *document_job(const Job *job);

json_t *document_link(const LinkRecord *link);
