/* Which of a job's series a request names. */
#pragma once

#include "api/question.h"
#include "store/series.h"

typedef struct {
    JobSelector job;
    SeriesFilter filter; /* for one kind of series */
    gint64 source;
} ReadingChoice;

/* It borrows the request's texts. */
gboolean reading_choice_read(const Request *request, ReadingChoice *choice, GError **error);

/* For a choice that gave no rows: fails, naming what there is, if it names what the job does not have. */
gboolean reading_choice_check(const Request *request, const ReadingChoice *choice, GError **error);
