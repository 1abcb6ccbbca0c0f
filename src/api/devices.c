#include "api/devices.h"

#include <math.h>

static gboolean is_same_gpu(const GpuRecord *a, const GpuRecord *b)
{
    return g_strcmp0(a->head.node, b->head.node) == 0 && g_strcmp0(a->uuid, b->uuid) == 0;
}

static void gpu_add(GpuRecord *total, const GpuRecord *part)
{
    total->allocated = known_max(total->allocated, part->allocated);
    total->shared = known_max(total->shared, part->shared);
    total->measured_us = known_sum(total->measured_us, part->measured_us);
    total->busy_us = known_sum(total->busy_us, part->busy_us);
    total->peak_memory_bytes = known_max(total->peak_memory_bytes, part->peak_memory_bytes);
    total->energy_uj = known_sum(total->energy_uj, part->energy_uj);
    record_fill(total, part);
}

static void put_gpu(json_t *row, const GpuRecord *gpu)
{
    gboolean measured = gpu->measured_us > 0 && gpu->busy_us != UNKNOWN;
    double percent = measured ? 100 * (double)gpu->busy_us / (double)gpu->measured_us : NAN;
    json_put_text(row, "node", gpu->head.node);
    json_put_text(row, "uuid", gpu->uuid);
    json_put_text(row, "model", gpu->model);
    document_put_boolean(row, "allocated", gpu->allocated);
    document_put_boolean(row, "shared", gpu->shared);
    json_object_set_new(row, "gpu_percent", document_figure(percent));
    document_put_seconds(row, "measured_seconds", gpu->measured_us);
    document_put_seconds(row, "busy_seconds", gpu->busy_us);
    json_put_number(row, "peak_memory_bytes", gpu->peak_memory_bytes);
    json_put_number(row, "capacity_bytes", gpu->capacity_bytes);
    document_put_quotient(row, "energy_joules", gpu->energy_uj, MICROJOULES);
}

void devices_put_gpus(json_t *array, const RecordBatch *gpus)
{
    for (guint first = 0, next = 0; first < gpus->len; first = next) {
        auto_record GpuRecord *total = record_new(RECORD_GPU);
        for (; next < gpus->len && is_same_gpu(gpus->pdata[first], gpus->pdata[next]); next++)
            gpu_add(total, gpus->pdata[next]);
        put_gpu(json_add_object(array), total);
    }
}

void devices_put_energy(json_t *object, const NodeTotalsRecord *total)
{
    json_t *energy = json_put_object(object, "energy");
    document_put_quotient(energy, "whole_node_joules", total->node_energy_uj, MICROJOULES);
    document_put_quotient(energy, "estimated_job_joules", total->energy_share_uj, MICROJOULES);
}
