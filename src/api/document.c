#include "api/document.h"

#include <math.h>

#include "api/ondemand.h"

void document_put_time(json_t *object, const char *name, gint64 time_us, ClockPrecision precision)
{
    g_autofree char *text = time_us == UNKNOWN ? NULL : clock_format(time_us, precision);
    json_put_text(object, name, text);
}

void document_put_quotient(json_t *object, const char *name, gint64 value, gint64 divisor)
{
    if (value == UNKNOWN)
        json_put_number(object, name, UNKNOWN);
    else if (value % divisor == 0)
        json_put_number(object, name, value / divisor);
    else
        json_object_set_new(object, name, json_real((double)value / (double)divisor));
}

void document_put_seconds(json_t *object, const char *name, gint64 duration_us)
{
    document_put_quotient(object, name, duration_us, SECOND_US);
}

void document_put_boolean(json_t *object, const char *name, gint64 value)
{
    json_object_set_new(object, name, value == UNKNOWN ? json_null() : json_boolean(value));
}

void document_put_choice(json_t *object, const char *name, gint64 value, const char *const *names)
{
    gboolean known = value >= 0 && value < g_strv_length((char **)names);
    json_put_text(object, name, known ? names[value] : NULL);
}

void document_put_usage(json_t *object, const Usage *usage, gint64 peak_memory_bytes)
{
    document_put_seconds(object, "cpu_seconds", usage->cpu_us);
    json_put_number(object, "peak_memory_bytes", peak_memory_bytes);
    json_put_number(object, "all_read_bytes", usage->all_read_bytes);
    json_put_number(object, "all_write_bytes", usage->all_write_bytes);
    json_put_number(object, "block_read_bytes", usage->block_read_bytes);
    json_put_number(object, "block_write_bytes", usage->block_write_bytes);
}

json_t *document_figure(double figure)
{
    if (!isfinite(figure))
        return json_null();
    double rounded = round(figure * 1000) / 1000;
    gboolean whole = rounded == floor(rounded) && fabs(rounded) < 0x1p62;
    return whole ? json_integer((json_int_t)rounded) : json_real(rounded);
}

typedef struct {
    json_t *object;
    const char *text;
    double number;
} SortKey;

static int compare_keys(const void *first, const void *second)
{
    const SortKey *a = first, *b = second;
    if (a->text && b->text)
        return g_strcmp0(a->text, b->text);
    return (a->number < b->number) - (a->number > b->number);
}

void document_sort(json_t *array, const char *first, const char *second)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(SortKey));
    for (gsize i = 0; i < json_array_size(array); i++) {
        json_t *object = json_incref(json_array_get(array, i));
        const json_t *a = json_object_get(object, first),
                     *b = second ? json_object_get(object, second) : NULL;
        gboolean known = json_is_string(a) || json_is_number(a) || json_is_number(b);
        SortKey key = {object, json_string_value(a),
                       known ? json_number_value(a) + json_number_value(b) : -1};
        g_array_append_val(keys, key);
    }
    g_array_sort(keys, compare_keys);
    for (guint i = 0; i < keys->len; i++)
        json_array_set_new(array, i, g_array_index(keys, SortKey, i).object);
}

static gint64 elapsed_us(const JobStateRecord *state)
{
    gboolean running = state->ended_us == UNKNOWN && state->state == JOB_RUNNING;
    gint64 until_us = running ? g_get_real_time() : state->ended_us;
    if (state->started_us == UNKNOWN || until_us == UNKNOWN)
        return UNKNOWN;
    return until_us > state->started_us ? until_us - state->started_us : 0;
}

void document_put_identity(json_t *document, const Job *job)
{
    const JobStateRecord *state = job->state;
    json_put_text(document, "cluster", state->head.cluster);
    json_put_text(document, "id", state->head.job);
    json_put_text(document, "alias", state->alias);
    json_put_number(document, "attempt", state->attempt);
    json_put_number(document, "attempts", job->attempts);
    json_put_text(document, "name", state->name);
    json_put_text(document, "user", state->user);
    json_put_number(document, "uid", state->uid);
    json_put_text(document, "account", state->account);
    json_put_text(document, "partition", state->partition);
    json_put_text(document, "qos", state->qos);
    json_put_text(document, "scheduler", state->scheduler);
    g_autofree char *app = ondemand_app(state);
    json_put_text(document, "app", app);
}

static void put_course(json_t *document, const JobStateRecord *state)
{
    document_put_choice(document, "state", state->state, job_state_names);
    json_put_text(document, "scheduler_state", state->scheduler_state);
    json_put_text(document, "reason", state->reason);
    json_put_number(document, "exit_code", state->exit_code);
    json_put_number(document, "signal", state->signal);
    if (state->nodes)
        json_put_list(document, "nodes", state->nodes);
    else
        json_put_array(document, "nodes");
    document_put_time(document, "submitted", state->submitted_us, CLOCK_SECONDS);
    document_put_time(document, "started", state->started_us, CLOCK_SECONDS);
    document_put_time(document, "ended", state->ended_us, CLOCK_SECONDS);
}

static void put_request(json_t *document, const JobStateRecord *state)
{
    json_put_list(document, "command", state->command);
    json_put_text(document, "directory", state->directory);
    json_put_text(document, "stdout_path", state->stdout_path);
    json_put_text(document, "stderr_path", state->stderr_path);

    json_t *requested = json_put_object(document, "requested");
    json_put_number(requested, "nodes", state->node_count);
    json_put_number(requested, "cpus", state->cpus);
    json_put_number(requested, "memory_bytes", state->memory_bytes);
    json_put_number(requested, "gpus", state->gpus);
    document_put_seconds(requested, "seconds", state->time_limit_us);
}

json_t *document_job_state(const Job *job)
{
    json_t *document = json_object();
    document_put_identity(document, job);
    put_course(document, job->state);
    put_request(document, job->state);

    document_put_seconds(json_put_object(document, "used"), "seconds", elapsed_us(job->state));
    return document;
}

json_t *document_job(const Job *job)
{
    json_t *document = document_job_state(job);
    json_t *used = json_object_get(document, "used");
    document_put_usage(used, &job->usage, job->peak_memory_bytes);
    json_put_number(used, "read_bytes", job->read_bytes);
    json_put_number(used, "write_bytes", job->write_bytes);
    return document;
}

json_t *document_link(const LinkRecord *link)
{
    json_t *document = json_object();
    json_put_text(document, "output", link->output);
    json_put_text(document, "build_id", link->build_id);
    json_put_text(document, "watermark", link->watermark);
    document_put_time(document, "time", link->head.time_us, CLOCK_SECONDS);
    json_put_text(document, "user", link->user);
    json_put_number(document, "uid", link->uid);
    json_put_text(document, "cluster", link->head.cluster);
    json_put_text(document, "job", link->head.job);
    json_put_text(document, "node", link->head.node);
    json_put_text(document, "directory", link->directory);
    json_put_text(document, "compiler", link->compiler);
    json_put_text(document, "linker", link->linker);
    json_put_list(document, "arguments", link->arguments);
    json_put_list(document, "static_libraries", link->static_libraries);
    json_put_list(document, "shared_libraries", link->shared_libraries);
    json_put_list(document, "functions", link->functions);
    json_put_list(document, "modules", link->modules);
    return document;
}
