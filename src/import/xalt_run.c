#include "import/xalt_run.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "import/owner.h"
#include "import/xalt_file.h"
#include "software/packages.h"

#define LONGEST_RUN_US (366 * DAY_US)
#define LONGEST_NAME 255
#define LARGEST_COUNT 1e8

/* XALT's times are in steps of this. The room in between keeps runs that start together apart. */
#define TICK_US 100

typedef struct {
    const json_t *document;
    const json_t *texts;
    const json_t *numbers;
    const json_t *environment;
    Owner owner;
    char *executable;
    char *scheduler;
    gint64 id; /* from its uuid */
    gint64 started_us;
    gint64 ended_us;
    Record *head;
    RecordBatch *records;
} Run;

static void run_clear(Run *run)
{
    g_free(run->executable);
    g_free(run->scheduler);
    record_clear(&run->head);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static void *add(const Run *run, RecordKind kind)
{
    void *record = record_new_like(kind, run->head);
    g_ptr_array_add(run->records, record);
    return record;
}

static gint64 count_of(const Run *run, const char *name)
{
    double count = xalt_number(run->numbers, name);
    return count >= 1 && count <= LARGEST_COUNT ? llround(count) : UNKNOWN;
}

static void add_state(const Run *run)
{
    JobStateRecord *state = add(run, RECORD_JOB_STATE);
    g_clear_pointer(&state->head.node, g_free);
    state->head.first_seen_us = UNKNOWN;
    state->source = STATE_FROM_IMPORT;
    state->submitted_us = run->head->first_seen_us;
    state->scheduler = g_strdup(run->scheduler);
    state->uid = run->owner.uid;
    state->user = g_strdup(run->owner.user);
    state->name = g_strdup(xalt_text(run->environment, "SLURM_JOB_NAME"));
    state->account = g_strdup(xalt_text(run->texts, "account"));
    state->partition = g_strdup(xalt_text(run->texts, "queue"));
    state->cpus = count_of(run, "num_cores");
    state->node_count = count_of(run, "num_nodes");
}

static void add_totals(const Run *run)
{
    NodeTotalsRecord *node = add(run, RECORD_NODE_TOTALS);
    node->run = run->id;
    node->scheduler = g_strdup(run->scheduler);
    node->uid = run->owner.uid;
    node->capture = g_strdup("xalt");
    node->processes = 1;
    node->ended_us = run->ended_us;

    ExecutableRecord *executable = add(run, RECORD_EXECUTABLE);
    executable->run = run->id;
    executable->path = g_strdup(run->executable);
    executable->runs = 1;
    double cores = (double)MAX(count_of(run, "num_cores"), 1);
    if (run->ended_us != UNKNOWN)
        executable->core_us = llround(fmin(cores * (double)(run->ended_us - run->started_us), 0x1p62));
}

static GBytes *list_of_one(const char *text)
{
    return text ? list_new(text, strlen(text)) : NULL;
}

static const char *either_variable(const Run *run, const char *first, const char *second)
{
    const char *value = xalt_text(run->environment, first);
    return value ? value : xalt_text(run->environment, second);
}

static GBytes *find_script(const Run *run, const ProcessRecord *process)
{
    g_autofree char *script = interpreter_script(run->executable, process->arguments);
    if (!script || g_path_is_absolute(script) || !process->directory)
        return list_of_one(script);
    g_autofree char *path =
        g_build_filename(process->directory, script + (g_str_has_prefix(script, "./") ? 2 : 0), NULL);
    return list_of_one(path);
}

static void add_uses(const Run *run, const ProcessRecord *process)
{
    UsesRecord *uses = add(run, RECORD_USES);
    uses->run = run->id;
    uses->path = g_strdup(run->executable);
    const char *hash = xalt_text(run->document, "hash_id");
    uses->build_ids = list_of_one(g_strcmp0(hash, "0") == 0 ? NULL : hash);
    uses->libraries = xalt_set(json_object_get(run->document, "libA"), NULL);
    uses->modules = xalt_split_set(xalt_text(run->environment, "LOADEDMODULES"));
    uses->environments = list_of_one(either_variable(run, "VIRTUAL_ENV", "CONDA_PREFIX"));
    uses->containers = list_of_one(either_variable(run, "APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"));
    uses->scripts = find_script(run, process);
    /* Early releases list the libraries in the start record alone, which must then be the one that holds. */
    if (run->ended_us != UNKNOWN && list_length(uses->libraries) == 0)
        uses->head.time_us = run->started_us - 1;
}

static const ProcessRecord *add_process(const Run *run)
{
    ProcessRecord *process = add(run, RECORD_PROCESS);
    process->number = 1;
    process->uid = run->owner.uid;
    process->executable = g_strdup(run->executable);
    process->arguments = xalt_list(json_object_get(run->document, "cmdlineA"));
    process->directory = g_strdup(xalt_text(run->texts, "cwd"));
    process->forked = FALSE;
    process->started_us = run->started_us;
    process->ended_us = run->ended_us;
    process->outcome = run->ended_us != UNKNOWN ? PROCESS_EXITED : PROCESS_GONE;
    return process;
}

static void add_gap(const Run *run, const char *cause, const char *detail, gint64 count)
{
    GapRecord *gap = add(run, RECORD_GAP);
    gap->run = run->id;
    gap->cause = g_strdup(cause);
    gap->detail = g_strdup(detail);
    gap->count = count;
}

static void add_gaps(const Run *run)
{
    add_gap(run, "imported", "XALT knows no CPU time, memory, I/O, exit status or node, and only some runs",
            1);
    double probability = xalt_number(run->numbers, "probability");
    if (probability > 0 && probability < 1)
        add_gap(run, "runs-sampled", "XALT kept a sample of the runs; the count estimates the others",
                llround(CLAMP(1 / probability - 1, 1, LARGEST_COUNT)));
}

/* XALT escapes this one value twice. */
static char *read_executable(const json_t *texts)
{
    const char *path = xalt_text(texts, "exec_path");
    if (!path || !strchr(path, '\\'))
        return g_strdup(path);
    g_autofree char *quoted = g_strdup_printf("\"%s\"", path);
    g_autoptr(json_t) plain = json_loads(quoted, JSON_DECODE_ANY, NULL);
    return g_strdup(json_is_string(plain) ? json_string_value(plain) : path);
}

static gint64 id_from(const char *uuid)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, uuid, -1);
    digest[13] = '\0'; /* 52 bits, which any reader of JSON keeps exact */
    return g_ascii_strtoll(digest, NULL, 16);
}

/* Runs outside any job make one job for each user and day. */
static char *name_job(const Run *run, const char *owner)
{
    const char *job = xalt_text(run->texts, "job_id");
    if (job)
        return g_strdup(job);
    g_autofree char *time = clock_format(run->started_us, CLOCK_SECONDS);
    return g_strdup_printf("login-%s-%.10s", run->owner.user ? run->owner.user : owner, time);
}

static Record *new_head(const Run *run)
{
    g_autofree char *owner = run->owner.uid != UNKNOWN ? g_strdup_printf("%" G_GINT64_FORMAT, run->owner.uid)
                                                       : g_strconcat("~", run->owner.user, NULL);
    Record *head = record_new(RECORD_GAP);
    head->cluster = g_strdup(xalt_text(run->texts, "syshost"));
    head->job = name_job(run, owner);
    head->node = g_strconcat(IMPORTED_NODE_PREFIX, owner, NULL);
    head->first_seen_us = run->started_us + run->id % TICK_US;
    head->time_us = run->ended_us != UNKNOWN ? run->ended_us + 1 : run->started_us;
    return head;
}

static gboolean check_texts(const json_t *texts, GError **error)
{
    static const char *const needed[] = {"syshost", "run_uuid", "exec_path"};
    static const char *const names[] = {"syshost", "run_uuid", "job_id", "user", "account", "scheduler"};
    for (gsize i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (!xalt_text(texts, needed[i]))
            return fail(error, ERROR_INVALID, "it has no %s in userT", needed[i]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        const json_t *value = json_object_get(texts, names[i]);
        if (value && (!json_is_string(value) || json_string_length(value) > LONGEST_NAME))
            return fail(error, ERROR_INVALID, "its %s is no text of up to %d bytes", names[i], LONGEST_NAME);
    }
    return TRUE;
}

static gboolean read_times(Run *run, GError **error)
{
    run->started_us = xalt_time_us(run->numbers, "start_time");
    run->ended_us = xalt_time_us(run->numbers, "end_time");
    if (run->started_us == UNKNOWN)
        return fail(error, ERROR_INVALID, "its start_time is missing or impossible");
    if (run->ended_us == UNKNOWN ? xalt_number(run->numbers, "end_time") != 0
                                 : ABS(run->ended_us - run->started_us) > LONGEST_RUN_US)
        return fail(error, ERROR_INVALID, "its end_time is missing or impossible");
    if (run->ended_us != UNKNOWN) /* the clock may have been set back meanwhile */
        run->ended_us = MAX(run->ended_us, run->started_us);
    return TRUE;
}

PackageRecord *xalt_run_read(const json_t *document, const ImportFile *file, RecordBatch *records,
                             GError **error)
{
    const json_t *texts = json_object_get(document, "userT"), *numbers = json_object_get(document, "userDT");
    g_auto(Run) run = {document, texts, numbers ? numbers : texts, json_object_get(document, "envT"),
                       .records = records};
    if (!check_texts(texts, error) || !read_times(&run, error) ||
        !import_owner(file, xalt_text(texts, "user"), &run.owner, error))
        return NULL;
    const char *scheduler = xalt_text(texts, "scheduler");
    run.scheduler = scheduler ? g_ascii_strdown(scheduler, -1) : NULL;
    run.executable = read_executable(texts);
    run.id = id_from(xalt_text(texts, "run_uuid"));
    run.head = new_head(&run);

    add_state(&run);
    add_totals(&run);
    add_uses(&run, add_process(&run));
    add_gaps(&run);

    PackageRecord *package = record_new_like(RECORD_PACKAGE, run.head);
    package->head.time_us = run.started_us;
    package->executable = g_strdup(run.executable);
    return package;
}
