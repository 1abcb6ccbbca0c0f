/* The single processes that a job kept. */
#include "api/document.h"
#include "api/question.h"

static void put_killer(json_t *object, const ProcessRecord *process)
{
    if (process->killer == UNKNOWN) {
        json_object_set_new(object, "killed_by", json_null());
        return;
    }
    json_t *killer = json_put_object(object, "killed_by");
    document_put_choice(killer, "kind", process->killer, killer_names);
    json_put_number(killer, "uid", process->killer_uid);
    json_put_number(killer, "pid", process->killer_pid);
    json_put_text(killer, "executable", process->killer_executable);
}

static gboolean stay_has_ended(const Job *job, const Record *head)
{
    for (guint i = 0; i < job->nodes->len; i++) {
        const NodeTotalsRecord *totals = job->nodes->pdata[i];
        if (totals->head.first_seen_us == head->first_seen_us && totals->ended_us != UNKNOWN &&
            g_strcmp0(totals->head.node, head->node) == 0)
            return TRUE;
    }
    return FALSE;
}

/* A process that ended while the agent was down has no record later than the one that says it runs. */
static gint64 outcome_of(const Job *job, const ProcessRecord *process)
{
    return process->outcome == PROCESS_RUNNING && stay_has_ended(job, &process->head) ? PROCESS_GONE
                                                                                      : process->outcome;
}

static void put_process(json_t *object, const Job *job, const ProcessRecord *process, gint64 stay)
{
    json_put_text(object, "node", process->head.node);
    json_put_number(object, "stay", stay);
    json_put_number(object, "number", process->number);
    json_put_number(object, "parent_number", process->parent_number);
    json_put_number(object, "pid", process->pid);
    json_put_number(object, "parent_pid", process->parent_pid);
    json_put_number(object, "uid", process->uid);
    json_put_text(object, "step", process->step);
    json_put_text(object, "executable", process->executable);
    json_put_list(object, "arguments", process->arguments);
    json_put_text(object, "directory", process->directory);
    document_put_boolean(object, "forked", process->forked);
    document_put_time(object, "started", process->started_us, CLOCK_MILLISECONDS);
    document_put_time(object, "ended", process->ended_us, CLOCK_MILLISECONDS);
    document_put_usage(object, &process->usage, process->peak_memory_bytes);
    document_put_choice(object, "outcome", outcome_of(job, process), process_outcome_names);
    json_put_number(object, "exit_code", process->exit_code);
    json_put_number(object, "signal", process->signal);
    put_killer(object, process);
}

static json_t *answer(const Request *request, GError **error)
{
    gboolean only_failed = FALSE;
    if (!request_flag(request, "failed", &only_failed, error))
        return NULL;
    g_autoptr(Job) job = request_load_job(request, JOB_PART_PROCESSES | JOB_PART_TOTALS, error);
    if (!job ||
        !request_check_choice(request, "node", job->processes, offsetof(Record, node), "processes", error))
        return NULL;

    json_t *document = json_array();
    const Record *previous = NULL;
    gint64 stay = 0;
    for (guint i = 0; i < job->processes->len; i++) {
        const ProcessRecord *process = job->processes->pdata[i];
        if (!previous || g_strcmp0(previous->node, process->head.node) != 0)
            stay = 0;
        else if (previous->first_seen_us != process->head.first_seen_us)
            stay++;
        previous = &process->head;
        if (request_accepts(request, "node", process->head.node) &&
            (!only_failed || process_record_failed(process)))
            put_process(json_add_object(document), job, process, stay);
    }
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, "node", "failed", NULL};

const Question question_procs = {"procs", parameters, answer};
