#include "scheduler/gridengine/accounting_line.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "record/json.h"
#include "scheduler/gridengine/attempts.h"
#include "scheduler/gridengine/cell.h"
#include "scheduler/gridengine/fields.h"
#include "scheduler/gridengine/outcome.h"

enum {
    QUEUE,
    HOST,
    OWNER = 3,
    NAME,
    NUMBER,
    ACCOUNT,
    SUBMITTED = 8,
    STARTED,
    ENDED,
    FAILED,
    EXIT_STATUS,
    LARGEST_PROCESS_KIB = 16,
    PROJECT = 31,
    SLOTS = 34,
    TASK,
    CPU_SECONDS,
    CATEGORY = 39,
    IO_WAIT,
    PARALLEL_TASK,
    VIRTUAL_BYTES,
    FEWEST_FIELDS,   /* before release 6.2 */
    FIELDS = 45,     /* since */
    DELETED_BY = 46, /* this and the next are Univa's */
    RESIDENT_BYTES,
    MOST_PARALLEL_JOBS = 10000,
};

/* Either form of a line. A text may be NULL. */
typedef struct {
    const char *queue, *host, *owner, *name, *account, *project, *category, *parallel_task;
    gint64 number, task, slots, submitted, started, ended, cpu_us, peak_bytes;
    GridengineEnd end;
} Line;

typedef struct {
    Attempts *attempts;
    GHashTable *parallel_cpu_us; /* by job: that of the tasks whose lines came before the job's own */
} Parser;

static gint64 scale(double amount, gint64 unit)
{
    amount *= (double)unit;
    return amount >= 0 && amount < 0x1p53 ? (gint64)(amount + 0.5) : UNKNOWN;
}

static gint64 read_amount(const char *text, gint64 unit)
{
    char *end;
    double amount = g_ascii_strtod(text, &end);
    return end == text || *end ? UNKNOWN : scale(amount, unit);
}

static const char *unless_none(const char *text)
{
    return text && *text && !g_str_equal(text, "NONE") ? text : NULL;
}

/* A category can have colons of its own. Returns how many. */
static guint count_extra_colons(char **fields, guint count)
{
    for (guint extra = 0; extra + FEWEST_FIELDS <= count; extra++) {
        char **rest = fields + extra;
        if (strchr(rest[IO_WAIT], '.') && read_amount(rest[IO_WAIT], 1) != UNKNOWN &&
            read_amount(rest[PARALLEL_TASK], 1) == UNKNOWN && read_amount(rest[VIRTUAL_BYTES], 1) != UNKNOWN)
            return extra;
    }
    return 0;
}

static GPtrArray *split(char *text)
{
    GPtrArray *fields = g_ptr_array_new();
    while (text)
        g_ptr_array_add(fields, strsep(&text, ":"));
    guint extra = count_extra_colons((char **)fields->pdata, fields->len);
    for (guint i = 0; i < extra; i++)
        ((char *)g_ptr_array_remove_index(fields, CATEGORY + 1))[-1] = ':';
    return fields;
}

static gboolean read_fields(char *text, gboolean ended, Line *line, GError **error)
{
    g_autoptr(GPtrArray) list = split(text);
    char **fields = (char **)list->pdata;
    if (list->len < (ended ? FEWEST_FIELDS : FIELDS))
        return fail(error, ERROR_FAILED, "it has %u of the %d fields of a Grid Engine job", list->len,
                    FIELDS);
    gint64 resident_bytes = list->len > RESIDENT_BYTES + 1 ? read_amount(fields[RESIDENT_BYTES], 1) : UNKNOWN;
    *line = (Line){
        fields[QUEUE],
        fields[HOST],
        fields[OWNER],
        fields[NAME],
        fields[ACCOUNT],
        fields[PROJECT],
        g_strdelimit(fields[CATEGORY], "\xff", ':'),
        fields[PARALLEL_TASK],
        gridengine_number(fields[NUMBER]),
        gridengine_number(fields[TASK]),
        gridengine_number(fields[SLOTS]),
        gridengine_number(fields[SUBMITTED]),
        gridengine_number(fields[STARTED]),
        gridengine_number(fields[ENDED]),
        read_amount(fields[CPU_SECONDS], SECOND_US),
        known_max(resident_bytes, read_amount(fields[LARGEST_PROCESS_KIB], KIB)),
        {gridengine_number(fields[FAILED]), gridengine_number(fields[EXIT_STATUS]),
         read_amount(fields[VIRTUAL_BYTES], 1),
         list->len > DELETED_BY + 1 && unless_none(fields[DELETED_BY])},
    };
    return TRUE;
}

static gint64 number_of(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_integer(value) && json_integer_value(value) >= 0 ? json_integer_value(value) : UNKNOWN;
}

static gint64 amount_of(const json_t *object, const char *name, gint64 unit)
{
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? scale(json_number_value(value), unit) : UNKNOWN;
}

/* The daemon's own figures are under "eusage", or under "usage" in the first releases. */
static void read_object(const json_t *job, Line *line)
{
    const json_t *all = json_object_get(job, "usage"), *usage = json_object_get(all, "eusage");
    if (!usage)
        usage = json_object_get(all, "usage");
    *line = (Line){
        json_get_text(job, "qname"),
        json_get_text(job, "hostname"),
        json_get_text(job, "owner"),
        json_get_text(job, "job_name"),
        json_get_text(job, "account"),
        json_get_text(job, "project"),
        json_get_text(job, "category"),
        json_get_text(job, "pe_taskid"),
        number_of(job, "job_number"),
        MAX(number_of(job, "task_number"), 0),
        number_of(job, "slots"),
        number_of(job, "submission_time"),
        MAX(number_of(job, "start_time"), 0),
        MAX(number_of(job, "end_time"), 0),
        amount_of(usage, "cpu", SECOND_US),
        known_max(amount_of(usage, "maxrss", 1), amount_of(json_object_get(all, "rusage"), "ru_maxrss", KIB)),
        {MAX(number_of(job, "failed"), 0), number_of(job, "exit_status"), amount_of(usage, "maxvmem", 1),
         unless_none(json_get_text(job, "deleted_by")) != NULL},
    };
}

static gboolean check(const Line *line, GError **error)
{
    const struct {
        const char *name;
        gint64 value;
    } needed[] = {{"job number", line->number},
                  {"task number", line->task},
                  {"submission time", line->submitted},
                  {"start time", line->started},
                  {"end time", line->ended},
                  {"code of failure", line->end.failed},
                  {"exit status", line->end.exit_status}};
    for (gsize i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (needed[i].value == UNKNOWN)
            return fail(error, ERROR_FAILED, "its %s is not a number", needed[i].name);
    }
    return (line->owner && *line->owner) || fail(error, ERROR_FAILED, "it names no owner");
}

/* A job that could not be started has no times but that of its submission. */
static JobStateRecord *make_state(const Line *line)
{
    g_autoptr(GHashTable) requests = gridengine_requests_new();
    JobStateRecord *state = gridengine_state_new(line->number, line->task, STATE_FROM_ACCOUNTING);
    state->name = g_strdup(line->name);
    state->user = g_strdup(line->owner);
    state->account = gridengine_account(line->project, line->account);
    state->cpus = line->slots > 0 ? line->slots : UNKNOWN;
    state->submitted_us = gridengine_submitted_us(line->submitted);
    state->started_us = gridengine_time_us(line->started);
    state->ended_us =
        known_max(gridengine_time_us(line->ended), known_max(state->started_us, state->submitted_us));
    gridengine_place(state, line->queue, line->host, line->slots <= 1);
    gridengine_requests_read(requests, line->category);
    gridengine_requests_apply(requests, state);
    gridengine_judge(&line->end, state);
    return state;
}

/* Returns the job's CPU time so far. */
static gint64 add_cpu(const Parser *parser, const Line *line)
{
    g_autofree char *job = gridengine_job_id(line->number, line->task);
    const gint64 *earlier_us = g_hash_table_lookup(parser->parallel_cpu_us, job);
    gint64 cpu_us = known_sum(line->cpu_us, earlier_us ? *earlier_us : UNKNOWN);
    g_hash_table_remove(parser->parallel_cpu_us, job);
    if (g_hash_table_size(parser->parallel_cpu_us) >= MOST_PARALLEL_JOBS)
        g_hash_table_remove_all(parser->parallel_cpu_us);
    if (unless_none(line->parallel_task)) {
        gint64 *kept_us = g_new(gint64, 1);
        *kept_us = cpu_us;
        g_hash_table_insert(parser->parallel_cpu_us, g_steal_pointer(&job), kept_us);
    }
    return cpu_us;
}

static gboolean parse(void *data, char *text, gboolean ended, AccountingEntry *entry, GError **error)
{
    const Parser *parser = data;
    Line line = {0};
    json_error_t fault;
    if (*text == '#')
        return TRUE;
    g_autoptr(json_t) object = *text == '{' ? json_loads(text, 0, &fault) : NULL;
    if (object)
        read_object(object, &line);
    else if (*text == '{')
        return fail(error, ERROR_FAILED, "it is not JSON: %s", fault.text);
    if ((!object && !read_fields(text, ended, &line, error)) || !check(&line, error))
        return FALSE;
    gint64 cpu_us = add_cpu(parser, &line);
    if (unless_none(line.parallel_task))
        return TRUE;
    *entry = (AccountingEntry){make_state(&line), line.started ? cpu_us : UNKNOWN,
                               line.peak_bytes > 0 ? line.peak_bytes : UNKNOWN};
    attempts_number(parser->attempts, entry->state);
    return TRUE;
}

static void *open_parser(void)
{
    Parser *parser = g_new(Parser, 1);
    *parser = (Parser){attempts_new(NULL), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return parser;
}

static void close_parser(void *data)
{
    Parser *parser = data;
    attempts_free(parser->attempts);
    g_hash_table_unref(parser->parallel_cpu_us);
    g_free(parser);
}

static char *local_cluster(const Config *config)
{
    g_autoptr(Cell) cell = cell_find(config, NULL);
    return cell ? g_strdup(cell->cluster) : NULL;
}

const AccountingFormat gridengine_accounting = {"gridengine", parse, local_cluster, open_parser,
                                                close_parser};
