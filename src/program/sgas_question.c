/* The accounting record of each job that passes a filter. */
#include "program/sgas_question.h"

#include "api/document.h"
#include "sink/finished_jobs.h"
#include "sink/sgas_record.h"

typedef struct {
    const Request *request;
    json_t *rows;
} Listing;

static gboolean add_job(void *context, const Job *job, G_GNUC_UNUSED GError **error)
{
    const Listing *listing = context;
    g_autoptr(GString) record = g_string_new(NULL);
    gboolean made = job_is_finished(job) && sgas_append_record(record, job, listing->request->rules,
                                                               request_text(listing->request, "machine"));
    json_t *row = json_add_object(listing->rows);
    json_put_text(row, "cluster", job->state->head.cluster);
    json_put_text(row, "id", job->state->head.job);
    json_put_number(row, "attempt", job->state->attempt);
    document_put_time(row, "started", job->state->started_us, CLOCK_SECONDS);
    json_put_text(row, "record", made ? record->str : NULL);
    return TRUE;
}

static json_t *answer(const Request *request, GError **error)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = TRUE;
    g_autoptr(json_t) rows = json_array();
    if (!request_read_filter(request, &filter, error) ||
        !store_visit_page(request->store, request->viewer, &filter, request->cursor,
                          JOB_PART_TOTALS | JOB_PART_SOFTWARE, add_job, &(Listing){request, rows}, error))
        return NULL;
    return g_steal_pointer(&rows);
}

static const char *const parameters[] = {"job",   "cluster", "user",  "account", "partition", "state",
                                         "since", "until",   "limit", "cursor",  "machine",   NULL};

const Question question_sgas = {"sgas", parameters, answer, RULES_ALWAYS};
