/* One job, with its findings, its totals by node and by executable, its software, files, GPUs and gaps. */
#include "api/case.h"
#include "api/devices.h"
#include "api/file_use.h"
#include "api/gaps.h"
#include "api/software.h"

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
    json_t *used = json_put_object(host, "used");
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
        i += put_host(json_add_object(hosts), parts + i, nodes->len - i);
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Examined) examined = request_examine_job(request, AMONG_OWNERS_JOBS, error);
    if (!examined)
        return NULL;
    const Job *job = examined->job;
    auto_record NodeTotalsRecord *total = record_new(RECORD_NODE_TOTALS);
    for (guint i = 0; i < job->nodes->len; i++)
        totals_add(total, job->nodes->pdata[i]);

    json_t *document = document_job(job);
    document_put_findings(document, examined->findings);
    put_counts(json_object_get(document, "used"), total);
    put_hosts(json_put_array(document, "hosts"), job->nodes);
    software_put(document, request->rules, job);
    json_object_set_new(document, "files", file_use_rows(job, LEVEL_FILE, NULL));
    json_object_set_new(document, "mounts", file_use_rows(job, LEVEL_MOUNT, NULL));
    devices_put_gpus(json_put_array(document, "gpus"), job->gpus);
    devices_put_energy(document, total);
    document_put_gaps(document, job);
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, NULL};

const Question question_show = {"show", parameters, answer, RULES_ALWAYS};
