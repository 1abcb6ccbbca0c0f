#include "api_fixture.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"

/* 2026-01-05T10:00:02Z */
#define START_US (G_GINT64_CONSTANT(1767607202) * SECOND_US)

gint64 fixture_time(double seconds)
{
    return START_US + llround(seconds * SECOND_US);
}

void fixture_configure(Fixture *fixture, const char *text)
{
    static const ConfigKey *const tables[] = {rules_keys, NULL};
    g_autoptr(GError) error = NULL;
    g_autofree char *path = scratch_write(fixture->directory, "jobtrail.conf", text, -1);
    g_clear_pointer(&fixture->rules, rules_free);
    g_clear_pointer(&fixture->config, config_free);
    fixture->config = config_load(path, tables, &error);
    assert_no_error(error);
    fixture->rules = rules_load(fixture->config, &error);
    assert_no_error(error);
}

int fixture_set_up(void **state)
{
    Fixture *fixture = g_new0(Fixture, 1);
    fixture->directory = scratch_new();
    fixture->store = store_create(fixture->directory);
    fixture_configure(fixture, "");
    fixture->viewer = (Viewer){0, TRUE};
    fixture->pending = record_batch_new();
    fixture->answers = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    fixture->job = fixture_add_job(fixture, "24", -2);
    *state = fixture;
    return 0;
}

int fixture_tear_down(void **state)
{
    Fixture *fixture = *state;
    g_ptr_array_unref(fixture->answers);
    g_ptr_array_unref(fixture->pending);
    rules_free(fixture->rules);
    config_free(fixture->config);
    store_drop(fixture->store);
    scratch_clear(&fixture->directory);
    g_free(fixture);
    return 0;
}

static void *add_record(Fixture *fixture, RecordKind kind, const char *id, double time)
{
    Record *record = record_new(kind);
    record->cluster = g_strdup("test");
    record->job = g_strdup(id);
    record->time_us = fixture_time(time);
    g_ptr_array_add(fixture->pending, record);
    return record;
}

JobStateRecord *fixture_add_job(Fixture *fixture, const char *id, double submitted)
{
    JobStateRecord *job = add_record(fixture, RECORD_JOB_STATE, id, submitted + 581);
    job->scheduler = g_strdup("slurm");
    job->source = STATE_FROM_QUEUE;
    job->attempt = 0;
    job->submission_job = g_strdup(id);
    job->name = g_strdup("relax");
    job->user = g_strdup("alice");
    job->uid = FIXTURE_UID;
    job->state = JOB_FAILED;
    job->exit_code = 3;
    job->submitted_us = fixture_time(submitted);
    job->started_us = fixture_time(submitted + 2);
    job->ended_us = fixture_time(submitted + 580);
    job->nodes = LIST("node1", "node2");
    job->node_count = 2;
    job->cpus = 4;
    job->memory_bytes = 8 * GIB;
    job->gpus = 0;
    job->time_limit_us = HOUR_US;
    return job;
}

SubmissionRecord *fixture_add_submission(Fixture *fixture)
{
    return add_record(fixture, RECORD_SUBMISSION, "24", -2);
}

void *fixture_add(Fixture *fixture, RecordKind kind, const char *node, double time)
{
    Record *record = add_record(fixture, kind, "24", time);
    record->node = g_strdup(node);
    record->first_seen_us = fixture_time(0);
    return record;
}

static json_t *answer(Fixture *fixture, const char *question, const char *parameters, GError **error)
{
    store_apply(fixture->store, fixture->pending, error);
    assert_no_error(*error);
    g_ptr_array_set_size(fixture->pending, 0);

    g_auto(GStrv) words = g_strsplit(parameters, " ", -1);
    g_autoptr(GHashTable) table = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **word = words; *word; word++) {
        char *equals = strchr(*word, '=');
        *equals = '\0';
        g_hash_table_insert(table, *word, equals + 1);
    }
    return api_answer(fixture->store, fixture->rules, &fixture->viewer, question, table, error);
}

const json_t *fixture_ask(Fixture *fixture, const char *question, const char *parameters)
{
    g_autoptr(GError) error = NULL;
    json_t *document = answer(fixture, question, parameters, &error);
    assert_no_error(error);
    g_ptr_array_add(fixture->answers, document);
    return document;
}

GError *fixture_refusal(Fixture *fixture, const char *question, const char *parameters)
{
    GError *error = NULL;
    assert_null(answer(fixture, question, parameters, &error));
    return error;
}
