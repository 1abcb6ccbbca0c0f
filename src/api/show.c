/* One job, with its totals by node and by executable, its software, files, GPUs and its gaps. */
#include "api/devices.h"
#include "api/file_use.h"
#include "api/software.h"
#include "base/list.h"

static void totals_add(NodeTotalsRecord *total, const NodeTotalsRecord *part)
{
    usage_add(&total->usage, &part->usage);
    total->unattributed_cpu_us = known_sum(total->unattributed_cpu_us, part->unattributed_cpu_us);
    total->processes = known_sum(total->processes, part->processes);
    total->oom_kills = known_sum(total->oom_kills, part->oom_kills);
    total->peak_memory_bytes = known_max(total->peak_memory_bytes, part->peak_memory_bytes);
    total->read_bytes = known_sum(total->read_bytes, part->read_bytes);
    total->write_bytes = known_sum(total->write_bytes, part->write_bytes);
    total->node_energy_uj = known_sum(total->node_energy_uj, part->node_energy_uj);
    total->energy_share_uj = known_sum(total->energy_share_uj, part->energy_share_uj);
}

static void put_counts(json_t *used, const NodeTotalsRecord *total)
{
    document_put_seconds(used, "unattributed_cpu_seconds", total->unattributed_cpu_us);
    json_put_number(used, "processes", total->processes);
    json_put_number(used, "oom_kills", total->oom_kills);
}

/* Describes the node of `parts[0]`, from all its stays and runs. Returns how many parts those are. */
static guint put_host(json_t *host, NodeTotalsRecord *const *parts, guint count)
{
    auto_record NodeTotalsRecord *total = record_new(RECORD_NODE_TOTALS);
    guint taken = 0;
    for (; taken < count && g_strcmp0(parts[taken]->head.node, parts[0]->head.node) == 0; taken++)
        totals_add(total, parts[taken]);
    for (guint i = taken; i > 0; i--)
        record_fill(total, parts[i - 1]);

    json_put_text(host, "node", total->head.node);
    json_put_text(host, "kernel", total->kernel);
    json_put_text(host, "processor", total->processor);
    json_put_text(host, "capture", total->capture);
    document_put_time(host, "started", parts[0]->head.first_seen_us, CLOCK_MILLISECONDS);
    document_put_time(host, "ended", parts[taken - 1]->ended_us, CLOCK_MILLISECONDS);
    json_put_number(host, "memory_limit_bytes", total->memory_limit_bytes);
    json_t *used = document_put_object(host, "used");
    document_put_usage(used, &total->usage, total->peak_memory_bytes);
    json_put_number(used, "read_bytes", total->read_bytes);
    json_put_number(used, "write_bytes", total->write_bytes);
    put_counts(used, total);
    devices_put_energy(host, total);
    return taken;
}

static void put_hosts(json_t *hosts, const RecordBatch *nodes)
{
    NodeTotalsRecord *const *parts = (NodeTotalsRecord *const *)nodes->pdata;
    for (guint i = 0; i < nodes->len;)
        i += put_host(document_add_object(hosts), parts + i, nodes->len - i);
}

static void add_gap(json_t *array, const char *cause, const char *detail, gint64 count, const char *node)
{
    json_t *gap = document_add_object(array);
    json_put_text(gap, "cause", cause);
    json_put_text(gap, "detail", detail);
    json_put_number(gap, "count", count);
    json_put_text(gap, "node", node);
}

static gboolean is_same_gap(const GapRecord *a, const GapRecord *b)
{
    return g_strcmp0(a->cause, b->cause) == 0 && g_strcmp0(a->head.node, b->head.node) == 0;
}

static void put_gaps(json_t *array, const Job *job, gint64 processes)
{
    gint64 count = UNKNOWN;
    for (guint i = 0; i < job->gaps->len; i++) {
        const GapRecord *gap = job->gaps->pdata[i];
        count = known_sum(count, gap->count);
        if (i + 1 < job->gaps->len && is_same_gap(gap, job->gaps->pdata[i + 1]))
            continue;
        /* A filter takes a gap back when it keeps after all what it had left out. */
        if (count != 0)
            add_gap(array, gap->cause, gap->detail, count, gap->head.node);
        count = UNKNOWN;
    }
    if (job->kept_processes != UNKNOWN && processes > job->kept_processes)
        add_gap(array, "processes-not-kept",
                "these processes count in the totals, but are not listed one by one",
                processes - job->kept_processes, NULL);
}

/* Counts rather than names are compared, since a node's agent may know it by another name. */
static void put_silent_nodes(json_t *array, const json_t *hosts, const JobStateRecord *state)
{
    const gint64 last_report_us = 20 * SECOND_US;
    if (state->started_us == UNKNOWN || state->ended_us == UNKNOWN ||
        state->ended_us > g_get_real_time() - last_report_us)
        return;
    gint64 absent = (gint64)list_length(state->nodes) - (gint64)json_array_size(hosts), open = 0;
    for (gsize i = 0; i < json_array_size(hosts); i++)
        open += json_is_null(json_object_get(json_array_get(hosts, i), "ended"));
    if (absent > 0)
        add_gap(array, "nodes-not-recorded", "no agent has reported on these nodes to this store", absent,
                NULL);
    if (open > 0)
        add_gap(array, "node-ends-missed", "these nodes have not sent their last report", open, NULL);
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Job) job =
        request_load_job(request, JOB_PART_TOTALS | JOB_PART_SOFTWARE | JOB_PART_FILES, error);
    if (!job)
        return NULL;
    auto_record NodeTotalsRecord *total = record_new(RECORD_NODE_TOTALS);
    for (guint i = 0; i < job->nodes->len; i++)
        totals_add(total, job->nodes->pdata[i]);

    json_t *document = document_job(job);
    put_counts(json_object_get(document, "used"), total);
    put_hosts(document_put_array(document, "hosts"), job->nodes);
    software_put(document, request->rules, job);
    json_object_set_new(document, "files", file_use_rows(job, LEVEL_FILE, NULL));
    json_object_set_new(document, "mounts", file_use_rows(job, LEVEL_MOUNT, NULL));
    devices_put_gpus(document_put_array(document, "gpus"), job->gpus);
    devices_put_energy(document, total);
    put_gaps(document_put_array(document, "gaps"), job, total->processes);
    put_silent_nodes(json_object_get(document, "gaps"), json_object_get(document, "hosts"), job->state);
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, NULL};

const Question question_show = {"show", parameters, answer, RULES_ALWAYS};
