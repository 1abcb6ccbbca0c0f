/* A real store with job 24 in it, for tests of the API. Times are seconds after that job's start. */
#pragma once

#include "documents.h"
#include "store_kind.h"

#include "api/api.h"

enum {
    FIXTURE_UID = 4242
};

typedef struct {
    char *directory;
    Store *store;
    Config *config;
    Rules *rules;         /* the built-in ones, to begin with */
    Viewer viewer;        /* an administrator, to begin with */
    RecordBatch *pending; /* applied before the next question */
    JobStateRecord *job;
    GPtrArray *answers;
} Fixture;

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

/* Takes the rules from this configuration, which is kept in the fixture's directory. */
void fixture_configure(Fixture *fixture, const char *text);

gint64 fixture_time(double seconds);

/* Each returns a pending record to fill in. A job is alice's, and failed after 578 s. A node's record is
 * about job 24. */
JobStateRecord *fixture_add_job(Fixture *fixture, const char *id, double submitted);
SubmissionRecord *fixture_add_submission(Fixture *fixture);
void *fixture_add(Fixture *fixture, RecordKind kind, const char *node, double time);

/* `parameters` is like "job=24 step=0". The fixture keeps the answer. */
const json_t *fixture_ask(Fixture *fixture, const char *question, const char *parameters);

#define assert_refused(fixture, question, parameters, expected_code, part)                                   \
    do {                                                                                                     \
        g_autoptr(GError) refusal = fixture_refusal(fixture, question, parameters);                          \
        assert_error_contains(refusal, part);                                                                \
        assert_int_equal(refusal->code, expected_code);                                                      \
    } while (0)
GError *fixture_refusal(Fixture *fixture, const char *question, const char *parameters);
