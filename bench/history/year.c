/* A million jobs come to about 100,000 executable paths. */
#include "year.h"

#include <math.h>

#include "api/assessor.h"
#include "base/clock.h"
#include "base/list.h"
#include "bursts.h"
#include "store/upkeep.h"

enum {
    TOOLS = 300,
    APPLICATIONS = 5000,
};

static void *add(RecordBatch *batch, RecordKind kind, const void *like)
{
    void *record = record_new_like(kind, like);
    g_ptr_array_add(batch, record);
    return record;
}

static GBytes *numbered_list(const char *prefix, int first, int count, const char *suffix)
{
    GString *list = g_string_new(NULL);
    for (int i = first; i < first + count; i++)
        g_string_append_printf(list, "%s%d%s%c", prefix, i, suffix, '\0');
    return g_string_free_to_bytes(list);
}

static UsesRecord *add_program(RecordBatch *batch, NodeTotalsRecord *node, char *path, gint64 cpu_us)
{
    ExecutableRecord *totals = add(batch, RECORD_EXECUTABLE, node);
    UsesRecord *uses = add(batch, RECORD_USES, node);
    totals->run = uses->run = node->run;
    totals->path = path;
    totals->runs = 1;
    totals->usage.cpu_us = cpu_us;
    node->usage.cpu_us = known_sum(node->usage.cpu_us, cpu_us);
    uses->path = g_strdup(path);
    return uses;
}

static void add_tools(RecordBatch *batch, NodeTotalsRecord *node, guint32 workflow)
{
    for (int i = 0, tool = 0; i < 1 + (int)(draw(workflow, 1) * 4); i++) {
        UsesRecord *uses = add_program(batch, node, g_strdup_printf("/usr/bin/tool%d", tool), 4000);
        uses->system_package = g_strdup_printf("tools%d", tool / 10);
        uses->system_version = g_strdup("1.0");
        tool += 1 + zipf(draw(workflow, 10 + i), TOOLS / 3);
    }
}

static void add_work(RecordBatch *batch, NodeTotalsRecord *node, const Burst *burst, gint64 cpu_us)
{
    int application = zipf(draw(burst->workflow, 2), APPLICATIONS);
    int own = draw(burst->workflow, 3) < 0.6 ? 1 + (int)(draw(burst->workflow, 4) * 4) : 0;
    for (int i = 0; i < MAX(own, 1); i++) {
        char *path = own ? g_strdup_printf("/home/user%d/project%u/build/step%d", burst->user,
                                           burst->workflow / YEAR_USERS, i)
                         : g_strdup_printf("/apps/software/Code%d/%d.1-foss-2024a/bin/code",
                                           application % 1000, 1 + application / 1000);
        UsesRecord *uses = add_program(batch, node, path, cpu_us >> (i + 1));
        uses->libraries = numbered_list("/apps/lib/lib", application % 500, 8, ".so");
        uses->modules = numbered_list("module", application % 500, 2, "/1.0");
    }
}

static void add_submission(RecordBatch *batch, const JobStateRecord *state, const Burst *burst, int number)
{
    SubmissionRecord *submission = add(batch, RECORD_SUBMISSION, state);
    submission->head.time_us = state->submitted_us;
    GString *script = g_string_new(NULL), *environment = g_string_new(NULL);
    g_string_printf(script, "#!/bin/bash\n#SBATCH -n %d\n#SBATCH -A %s\ncd flow-%u-dir\nsrun ./run input%d\n",
                    burst->cpus, state->account, burst->workflow,
                    draw(burst->workflow, 5) < 0.3 ? number : 0);
    g_string_printf(environment, "USER=%s%cPWD=/home/%s/%u%cPATH=%0400d%c", state->user, '\0', state->user,
                    burst->workflow, '\0', burst->user, '\0');
    submission->script = g_string_free_to_bytes(script);
    submission->environment = g_string_free_to_bytes(environment);
}

static JobStateRecord *add_state(RecordBatch *batch, const Burst *burst, int number, gint64 time_us)
{
    JobStateRecord *state = record_new(RECORD_JOB_STATE);
    g_ptr_array_add(batch, state);
    state->head.cluster = g_strdup("year");
    state->head.job = g_strdup_printf("%d", YEAR_FIRST_JOB + number);
    state->submission_job = g_strdup(state->head.job);
    state->scheduler = g_strdup("slurm");
    state->source = STATE_FROM_QUEUE;
    state->attempt = 0;
    state->name = g_strdup_printf("flow%u", burst->workflow);
    state->user = g_strdup_printf("user%d", burst->user);
    state->uid = YEAR_FIRST_UID + burst->user;
    state->account = g_strdup_printf("project%d", burst->user / 8);
    state->partition = g_strdup(burst->cpus > 64 ? "wide" : draw(burst->workflow, 6) < 0.2 ? "gpu" : "main");
    state->state = draw(number, 20) < 0.15 ? JOB_FAILED : JOB_COMPLETED;
    state->cpus = burst->cpus;
    state->node_count = (burst->cpus + 127) / 128;
    state->nodes = numbered_list("node", (int)(draw(number, 21) * 1000), (int)state->node_count, "");
    state->submitted_us = time_us;
    state->started_us = time_us + (gint64)(pow(draw(number, 22), 4) * 12 * HOUR_US);
    state->head.time_us = state->ended_us =
        state->started_us +
        (gint64)(pow(2000, draw(burst->workflow, 7)) * (0.5 + draw(number, 23)) * MINUTE_US);
    return state;
}

static void add_job(RecordBatch *batch, const Burst *burst, int number, gint64 time_us)
{
    const JobStateRecord *state = add_state(batch, burst, number, time_us);
    add_submission(batch, state, burst, number);
    for (const char *name = NULL; (name = list_next(state->nodes, name));) {
        NodeTotalsRecord *node = add(batch, RECORD_NODE_TOTALS, state);
        node->head.node = g_strdup(name);
        node->head.first_seen_us = state->started_us;
        node->run = YEAR_START_US;
        node->uid = state->uid;
        node->ended_us = state->ended_us;
        add_tools(batch, node, burst->workflow);
        add_work(batch, node, burst, (state->ended_us - state->started_us) * burst->cpus / state->node_count);
    }
}

typedef struct {
    Burst burst;
    int number;
    gint64 time_us;
} Planned;

typedef struct {
    Store *store;
    const Planned *jobs;
    guint count;
    GError *error;
} Writing;

static void *write_batch(void *pointer)
{
    Writing *work = pointer;
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (const Planned *job = work->jobs; job < work->jobs + work->count; job++)
        add_job(batch, &job->burst, job->number, job->time_us);
    Assessor assessor = assessor_of_site();
    store_apply_past(work->store, batch, &assessor, &work->error);
    return NULL;
}

static gboolean write_round(const YearWriters *writers, const GArray *planned, GError **error)
{
    guint count = (planned->len - 1) / writers->batch_jobs + 1;
    g_autofree Writing *works = g_new(Writing, count);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = count; i-- > 0;) {
        guint first = i * writers->batch_jobs;
        works[i] = (Writing){writers->stores->pdata[i], &g_array_index(planned, Planned, first),
                             MIN(planned->len - first, (guint)writers->batch_jobs)};
        if (i > 0)
            g_ptr_array_add(threads, g_thread_new("writer", write_batch, &works[i]));
    }
    write_batch(&works[0]);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    gboolean sound = TRUE;
    for (guint i = 0; i < count; i++) {
        if (works[i].error)
            g_propagate_error(sound ? error : NULL, works[i].error);
        sound = sound && !works[i].error;
    }
    return sound;
}

gboolean year_apply(const YearWriters *writers, int jobs, int stored, GError **error)
{
    g_autoptr(Year) year = year_new();
    g_autoptr(GArray) planned = g_array_new(FALSE, FALSE, sizeof(Planned));
    for (int number = 0; number < jobs;) {
        Burst burst = next_burst(year);
        gint64 time_us = YEAR_START_US + 365 * DAY_US / jobs * number;
        for (; burst.jobs-- > 0 && number < jobs; number++) {
            if (number < stored)
                continue;
            g_array_append_vals(planned, &((Planned){burst, number, time_us}), 1);
            if (planned->len < writers->stores->len * writers->batch_jobs && number + 1 < jobs)
                continue;
            /* A server's last pass was hours ago, so its latest jobs are in months that are open again. */
            if (number + 1 == jobs && !store_reclaim(writers->stores->pdata[0], &(Upkeep){0}, error))
                return FALSE;
            if (!write_round(writers, planned, error) ||
                !writers->applied(writers->context, number + 1, error))
                return FALSE;
            g_array_set_size(planned, 0);
        }
    }
    return TRUE;
}
