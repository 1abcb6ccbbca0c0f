/* GPUs that the job had to itself, and hardly used. */
#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "insight/waste/audit.h"

/* A GPU is judged if it was read for this part of the job, but for the job's first and last moments. */
#define MEASURED_PART 0.9
#define UNMEASURED_US (5 * SECOND_US)

/* A program that merely lists the GPUs takes less than this on each. */
#define CONTEXT_BYTES GIB

typedef struct {
    const GpuRecord *record;
    double measured_us, busy_us;
    gint64 peak_memory_bytes;
    gboolean allocated, unclear;
} GpuUse;

static gboolean is_same_gpu(const GpuRecord *a, const GpuRecord *b)
{
    return g_strcmp0(a->uuid, b->uuid) == 0 && g_strcmp0(a->head.node, b->head.node) == 0;
}

/* Of the allocated ones, each over all its stays and runs. */
static GArray *gather_gpus(const RecordBatch *records)
{
    GArray *gpus = g_array_new(FALSE, FALSE, sizeof(GpuUse));
    GpuUse gpu = {.peak_memory_bytes = UNKNOWN};
    for (guint i = 0; i < records->len; i++) {
        const GpuRecord *record = records->pdata[i];
        gpu.peak_memory_bytes = known_max(gpu.peak_memory_bytes, record->peak_memory_bytes);
        gpu.record = record;
        gpu.allocated |= record->allocated > 0;
        gpu.unclear |= record->shared > 0 || (record->busy_us == UNKNOWN && record->measured_us > 0);
        gpu.measured_us += (double)MAX(record->measured_us, 0);
        gpu.busy_us += (double)MAX(record->busy_us, 0);
        if (i + 1 < records->len && is_same_gpu(record, records->pdata[i + 1]))
            continue;
        if (gpu.allocated)
            g_array_append_val(gpus, gpu);
        gpu = (GpuUse){.peak_memory_bytes = UNKNOWN};
    }
    return gpus;
}

static gboolean is_idle(const Audit *audit, const GpuUse *gpu)
{
    return !gpu->unclear && gpu->measured_us >= MEASURED_PART * (audit->run_us - UNMEASURED_US) &&
           100 * gpu->busy_us < (double)audit->thresholds->idle_gpu_percent * gpu->measured_us;
}

static gboolean is_unused(const GpuUse *gpu)
{
    return gpu->busy_us == 0 && gpu->peak_memory_bytes != UNKNOWN && gpu->peak_memory_bytes < CONTEXT_BYTES;
}

/* Every node gets as many as the one that used most. A job that opened a GPU may not run without one. */
static gboolean fit_gpus(Audit *audit, gboolean opened)
{
    if (!audit->finished || !audit->whole)
        return FALSE;
    double each = opened, had = ceil((double)audit->state->gpus / audit->node_count);
    for (guint i = 0; i < audit->nodes->len; i++)
        each = fmax(each, had - (double)g_array_index(audit->nodes, NodeUse, i).unused_gpus);
    if (each * audit->node_count >= (double)audit->state->gpus)
        return FALSE;
    audit->fit.gpus = audit_figure(each * audit->node_count);
    return TRUE;
}

static void report(Audit *audit, const GpuUse *idlest, double count, double idle_us, gboolean opened)
{
    const GpuRecord *record = idlest->record;
    Finding *finding = findings_add(audit->findings, CODE_IDLE_GPU);
    finding->summary =
        g_strdup_printf("The job %s %s.", opened ? "hardly used" : "did not use",
                        audit->state->gpus == 1
                            ? "its GPU"
                            : say(audit, "%.0f of its %" G_GINT64_FORMAT " GPUs", count, audit->state->gpus));
    finding->evidence = g_strdup_printf(
        "%s on %s was busy for %.1f%% of %s%s.", record->uuid ? record->uuid : "A GPU",
        record->head.node ? record->head.node : "its node", 100 * idlest->busy_us / idlest->measured_us,
        say_duration(audit, idlest->measured_us),
        idlest->peak_memory_bytes > 0
            ? say(audit, ", and held at most %s", say_size(audit, (double)idlest->peak_memory_bytes))
            : "");
    finding->advice = g_strdup(
        is_unused(idlest) ? "Check that the program is built for GPUs, and is told to use each one."
                          : "Keep the GPU fed with larger batches or faster input, and run phases that "
                            "need no GPU as a job without one.");
    finding->node = g_strdup(record->head.node);
    finding->subject = g_strdup(record->uuid);
    finding->wasted_gpu_us = audit_figure(idle_us);
    if (fit_gpus(audit, opened))
        g_ptr_array_add(audit->resizing, finding);
}

void examine_gpus(Audit *audit)
{
    g_autoptr(GArray) gpus = gather_gpus(audit->job->gpus);
    /* A device that no cgroup confines counts as allocated to every job. */
    if (!audit->ended || gpus->len > audit->state->gpus)
        return;
    const GpuUse *idlest = NULL;
    double count = 0, idle_us = 0;
    gboolean opened = FALSE;
    for (guint i = 0; i < gpus->len; i++) {
        const GpuUse *gpu = &g_array_index(gpus, GpuUse, i);
        opened |= gpu->busy_us > 0 || gpu->peak_memory_bytes != 0;
        if (!is_idle(audit, gpu))
            continue;
        NodeUse *node = audit_node(audit, gpu->record->head.node);
        if (node)
            node->unused_gpus += is_unused(gpu);
        count++;
        idle_us += gpu->measured_us - gpu->busy_us;
        idlest = !idlest || gpu->busy_us < idlest->busy_us ? gpu : idlest;
    }
    if (idlest && idle_us >= (double)audit->thresholds->least_gpu_us)
        report(audit, idlest, count, idle_us, opened);
}
