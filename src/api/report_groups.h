/* What the reports over many jobs share: which jobs, and how they are grouped. */
#pragma once

#include "api/question.h"

/* All but the grouping and the labeller. */
gboolean report_read_jobs(const Request *request, ReportQuestion *question, GError **error);

/* Reads the words of --by, which may be NULL. `own` has a bit for each of the caller's `own_words` among
 * them. */
gboolean report_read_groups(const char *text, const char *const *own_words, ReportQuestion *question,
                            guint *own, GError **error);

/* The fields that report_put_group adds, each with a comma after it. */
GString *report_group_fields(const ReportQuestion *question);
void report_put_group(json_t *object, const ReportQuestion *question, gint64 period_us, const Cohort *cohort);

void report_put_hours(json_t *object, const char *name, gint64 duration_ms);
