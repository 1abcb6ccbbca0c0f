/* One step of assessing. The assessor reads the scratch store, and its results become entries. Each names the
 * evidence that it was made from, so one that a later batch has overtaken leaves its job to be assessed
 * again. */
#include "store/clickhouse/private.h"

enum {
    MOST_IDS = 256
};

#define ALL_JOB_PARTS ((JobParts)(2 * JOB_PART_FINDINGS - 1))

/* Around the end of each job that is to be assessed, unless it completed. */
G_STATIC_ASSERT(JOB_COMPLETED == 3);
static const char health_near_ends[] =
    "SELECT DISTINCT s.node, end_us - 3600000000, end_us + 7200000000 FROM (SELECT id, max(min(CASE WHEN "
    "ended_us > 0 THEN ended_us ELSE changed_us END, 1 << 61), 0) AS end_us"
    " FROM unassessed u JOIN jobs j ON j.id = u.job WHERE j.state IS NOT 3) j JOIN stays s ON s.bound_to = "
    "j.id";

typedef struct {
    const Assessor *assessor;
    gboolean stale; /* jobs with another fingerprint are wanted too */
} Step;

typedef struct {
    const char *id;
    Attempted attempt;
    gint64 evidence;
} Task;

static void add_tasks(Workspace *workspace, const char *id, const Step *step, GArray *tasks)
{
    g_autoptr(GArray) attempts = workspace_attempts(workspace, id);
    for (guint i = 0; i < attempts->len; i++) {
        Task task = {id, g_array_index(attempts, Attempted, i)};
        g_autoptr(Job) job =
            task.attempt.left_us != G_MAXINT64 ? load_summary(workspace->database, task.attempt.row) : NULL;
        if (!job || !job->state)
            continue;
        g_auto(Assessed) held = attempt_assessed(workspace, id, &task.attempt);
        task.evidence = attempt_evidence(workspace, id, &task.attempt, job->state);
        if (held.evidence == task.evidence &&
            !(step->stale && held.fingerprint != step->assessor->fingerprint))
            continue;
        g_array_append_val(tasks, task);
        database_run(workspace->database, "INSERT INTO unassessed VALUES (?, ?)",
                     VALUES(NUMBER(task.attempt.row), NUMBER(g_get_real_time())));
    }
}

static gboolean refuse(G_GNUC_UNUSED Store *store, G_GNUC_UNUSED const JobSelector *selector,
                       G_GNUC_UNUSED Assessment *assessment, GError **error)
{
    return fail(error, ERROR_FAILED, "its records are too large to be read at once");
}

static void assess_loaded(House *house, const GPtrArray *ids, const Step *step)
{
    Workspace *workspace = house->workspace;
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(Task));
    store_begin(workspace->store, STORE_WRITE);
    database_run(workspace->database, "DELETE FROM unassessed", NO_VALUES);
    for (guint i = 0; i < ids->len; i++)
        add_tasks(workspace, ids->pdata[i], step, tasks);
    workspace_load_health_of(workspace, health_near_ends);
    if (!workspace_settle(workspace) ||
        !store_assess_for(workspace->store, step->assessor, ASSESS_CHANGED, UNKNOWN, &house->client.error))
        return;
    g_auto(Insertion) insertion = {0};
    store_begin(workspace->store, STORE_READ);
    for (const Task *task = (Task *)tasks->data, *end = task + tasks->len; task < end; task++)
        attempt_save_assessment(workspace, task->id, &task->attempt, task->evidence, &insertion);
    workspace_settle(workspace);
    workspace_send_assessments(workspace, &insertion, ids);
    jobs_reconcile_loaded(house, ids);
}

static void assess_ids(House *house, const GPtrArray *ids, void *context)
{
    Step step = *(const Step *)context;
    const Assessor refusing = {step.assessor->fingerprint, refuse};
    workspace_load_jobs(house->workspace, ids, &(Needs){ALL_JOB_PARTS});
    if (ids->len == 1 && house_forgive_size(house)) {
        workspace_load_jobs(house->workspace, ids, &(Needs){JOB_PART_FINDINGS, PARTS_DERIVED});
        step.assessor = &refusing;
    }
    assess_loaded(house, ids, &step);
}

void jobs_assess_sent(House *house, Answer sent, const GPtrArray *ids, const Assessor *assessor)
{
    const Needs needs = {ALL_JOB_PARTS};
    workspace_load_sent(house->workspace, sent, ids, needs_parts(&needs));
    workspace_load_related(house->workspace, &needs);
    assess_loaded(house, ids, &(Step){assessor});
    if (house_forgive_size(house))
        jobs_reconcile(house, ids);
}

/* Each server starts somewhere else among them, so that two seldom do the same work. */
static GPtrArray *choose_changed(House *house, AssessScope scope)
{
    gboolean waits = scope == ASSESS_SETTLED;
    g_autoptr(GPtrArray) all = client_ask_texts(
        &house->client,
        "SELECT id FROM @jobs FINAL WHERE " IS_CHANGED " AND abs(" NUMERAL
        " - changed_us) >= if(has_open_stay = 1, " NUMERAL ", " NUMERAL ") LIMIT %d",
        g_get_real_time(), waits ? LONG_SETTLING_US : 0, waits ? SETTLING_US : 0, 16 * MOST_IDS);
    ids_sort_unique(all);
    guint first = all->len > MOST_IDS ? MOST_IDS * g_random_int_range(0, (gint32)all->len / MOST_IDS) : 0;
    GPtrArray *ids = ids_new();
    for (guint i = first; i < MIN(first + MOST_IDS, all->len); i++)
        g_ptr_array_add(ids, g_strdup(all->pdata[i]));
    return ids;
}

/* Returns whether it has moved on through those with other fingerprints. */
static gboolean choose_stale(House *house, gint64 fingerprint, GPtrArray *ids)
{
    if (house->fingerprint != fingerprint) {
        g_free(house->stale_after);
        house->stale_after = g_strdup("");
        house->fingerprint = fingerprint;
        g_ptr_array_set_size(house->stale, 0);
    }
    if (house->stale->len == 0 && house->stale_after) {
        g_autofree char *condition =
            g_strdup_printf("status = 1 AND is_assessed = 1 AND fingerprint != " NUMERAL, fingerprint);
        g_ptr_array_unref(house->stale);
        house->stale = ids_read_page(house, "@jobs", condition, &house->stale_after);
    }
    for (guint i = house->stale->len; i > 0 && ids->len < MOST_IDS; i--)
        g_ptr_array_add(ids, g_strdup(house->stale->pdata[i - 1]));
    return ids->len > 0;
}

gboolean clickhouse_assess(Store *store, const Assessor *assessor, AssessScope scope, gboolean *more,
                           GError **error)
{
    House *house = house_begin(store);
    g_autoptr(GPtrArray) ids = choose_changed(house, scope);
    Step step = {assessor, ids->len == 0 && scope != ASSESS_CHANGED};
    *more = ids->len > 0 || (step.stale && choose_stale(house, assessor->fingerprint, ids));
    ids_visit(house, ids, MOST_IDS, assess_ids, &step);
    if (step.stale && !house->client.error)
        g_ptr_array_set_size(house->stale, (int)(house->stale->len - ids->len));
    return client_end(&house->client, error);
}
