/* The parts of a mount in the storage report. */
#pragma once

#include "api/document.h"
#include "api/storage_survey.h"

/* storage_health.c. JSON's null if no node probed it in the span. */
json_t *storage_describe_health(const GPtrArray *nodes, TimeSpan span);

/* storage_verdict.c. For a mount that has an episode. */
json_t *storage_describe_verdict(const StorageSurvey *survey, const SurveyedMount *mount);

/* storage.c */
json_t *storage_describe_job(const Load *load);
void storage_put_names(json_t *object, const char *field, const GPtrArray *names);
