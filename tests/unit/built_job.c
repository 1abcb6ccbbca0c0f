#include "built_job.h"

#include <string.h>

#include "base/list.h"
#include "unit.h"

#define SAMPLES 100
#define INTERVAL_US (6 * MINUTE_US)

Job *built_job(gint64 nodes, gint64 cpus)
{
    Job *job = job_new();
    JobStateRecord *state = job->state = record_new(RECORD_JOB_STATE);
    state->scheduler = g_strdup("slurm");
    state->state = JOB_COMPLETED;
    state->attempt = state->exit_code = 0;
    state->started_us = BUILT_START_US;
    state->ended_us = BUILT_START_US + BUILT_RUN_US;
    state->node_count = nodes;
    state->cpus = cpus;
    return job;
}

void *built_record(RecordBatch *batch, RecordKind kind, int node)
{
    Record *record = record_new(kind);
    record->node = g_strdup_printf("node%d", node);
    record->first_seen_us = BUILT_START_US;
    record->time_us = BUILT_START_US + BUILT_RUN_US;
    g_ptr_array_add(batch, record);
    return record;
}

NodeTotalsRecord *built_node(Job *job, int node, double busy_cpus)
{
    for (gint64 i = 1; i <= SAMPLES; i++) {
        SampleRecord *sample = built_record(job->samples, RECORD_SAMPLE, node);
        sample->head.time_us = BUILT_START_US + i * INTERVAL_US;
        sample->values[METRIC_CPU_US] = i * (gint64)(busy_cpus * INTERVAL_US);
    }
    NodeTotalsRecord *totals = built_record(job->nodes, RECORD_NODE_TOTALS, node);
    totals->usage.cpu_us = (gint64)(busy_cpus * BUILT_RUN_US);
    totals->ended_us = totals->head.time_us;
    return totals;
}

void built_phase(Job *job, Metric metric, guint from, guint to, double cpus)
{
    gint64 each_us = (gint64)(cpus * INTERVAL_US);
    for (guint i = from; i < SAMPLES; i++) {
        gint64 *counter = &((SampleRecord *)job->samples->pdata[i])->values[metric];
        *counter = known_sum(*counter, (MIN(i + 1, to) - from) * each_us);
    }
    if (metric == METRIC_CPU_US)
        ((NodeTotalsRecord *)job->nodes->pdata[0])->usage.cpu_us += (to - from) * each_us;
}

void built_gap(Job *job, const char *cause)
{
    ((GapRecord *)built_record(job->gaps, RECORD_GAP, 1))->cause = g_strdup(cause);
}

void built_script(Job *job, const char *script)
{
    record_unref(job->submission);
    job->submission = record_new(RECORD_SUBMISSION);
    job->submission->script = g_bytes_new(script, strlen(script));
    job->submission->environment = LIST("HOME=/home/alice");
}

Finding **built_expect(const Job *job, const Thresholds *thresholds, const char *codes)
{
    static Findings *findings;
    g_clear_pointer(&findings, g_ptr_array_unref);
    findings = findings_for(&(Case){job, thresholds ? thresholds : thresholds_of_site()});
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < findings->len;) {
        const Finding *finding = findings->pdata[i];
        if (finding_code_kind(finding->code) == FINDING_FAILURE && finding->code != CODE_IGNORED_DIRECTIVE) {
            g_ptr_array_remove_index(findings, i);
            continue;
        }
        assert_true(finding->summary && finding->evidence && finding->advice);
        g_string_append_printf(found, "%s%s", i++ > 0 ? " " : "", finding_code_names[finding->code]);
    }
    if (!g_str_equal(found->str, codes))
        fail_msg("found \"%s\" and not \"%s\"", found->str, codes);
    return (Finding **)findings->pdata;
}
