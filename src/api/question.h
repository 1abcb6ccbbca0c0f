/* What the answers share: reading a request's parameters, and finding its job. */
#pragma once

#include "api/api.h"
#include "api/namers.h"

typedef enum {
    RULES_NEVER,
    RULES_TO_FILTER, /* by software, module or a report's row */
    RULES_ALWAYS,
} RulesNeed;

/* The server has a route for each, which openapi.yaml must describe. One that takes "cursor" has pages. */
typedef struct {
    const char *name;
    const char *const *parameters;
    json_t *(*answer)(const Request *request, GError **error);
    RulesNeed rules;
} Question;

/* Starts the parameters of a question that calls request_load_job. */
#define JOB_PARAMETERS "job", "cluster", "attempt"

extern const Question question_diff;
extern const Question question_env;
extern const Question question_findings;
extern const Question question_files;
extern const Question question_jobs;
extern const Question question_links;
extern const Question question_metrics;
extern const Question question_procs;
extern const Question question_report;
extern const Question question_rollups;
extern const Question question_script;
extern const Question question_search;
extern const Question question_show;
extern const Question question_software;
extern const Question question_storage;
extern const Question question_timeline;
extern const Question question_top;
extern const Question question_why;

/* Adds the one question of a later module to the table. Call it before any is asked. */
void question_add(const Question *question);

const Question *question_find(const char *name, GError **error);

/* Asked before a long answer is built. */
gboolean request_check_rows(const Request *request, gint64 rows, GError **error);

/* NULL if it was not given. */
const char *request_text(const Request *request, const char *name);

/* These leave `value` alone if the parameter was not given. A flag is "true" or "false". A time is a date,
 * or a duration that counts back from now. */
gboolean request_flag(const Request *request, const char *name, gboolean *value, GError **error);
gboolean request_count(const Request *request, const char *name, gint64 *value, GError **error);
gboolean request_time(const Request *request, const char *name, gint64 *value, GError **error);
gboolean request_duration(const Request *request, const char *name, gint64 *value, GError **error);

/* Likewise, gives the parameter's place among the NULL-terminated `words`. */
gboolean request_word(const Request *request, const char *name, const char *const *words, gint64 *value,
                      GError **error);

/* From the parameters of the question "jobs", but for those about software. The filter borrows their texts.
 */
gboolean request_read_filter(const Request *request, JobFilter *filter, GError **error);

/* Adds those about software. The filter points into the USE_FILTERS `namers`. */
enum {
    USE_FILTERS = 4
};
void request_read_uses(const Request *request, JobFilter *filter, Namer *namers);

/* Reads "since" and "until", likewise. */
gboolean request_span(const Request *request, gint64 *since_us, gint64 *until_us, GError **error);

/* The parameter "mount" without the slash that a shell's completion adds, or NULL. */
char *request_dup_mount(const Request *request);

/* Reads "user" into one of the two. */
void request_user(const Request *request, const char **name, gint64 *uid);

gboolean request_read_selector(const Request *request, JobSelector *selector, GError **error);
Job *request_load_job(const Request *request, JobParts parts, GError **error);

/* Whether `value` is the parameter's, or the parameter was not given. */
gboolean request_accepts(const Request *request, const char *name, const char *value);

/* The values that a job has for a parameter. */
typedef struct {
    const char *name;
    const char *wanted; /* NULL if any will do */
    gboolean found;
    GPtrArray *others; /* the first few */
} Choices;

void choices_offer(Choices *choices, const char *value);
void choices_clear(Choices *choices);
gboolean choices_check(const Choices *choices, const Request *request, const char *what, GError **error);

/* Fails with ERROR_NOT_FOUND, naming the choices, unless the parameter is absent or is the value that one of
 * the records has in the string member at `offset`. `what` is a plural, such as "samples". */
gboolean request_check_choice(const Request *request, const char *name, const RecordBatch *records,
                              gsize offset, const char *what, GError **error);
