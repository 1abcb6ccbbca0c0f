#include "sample/gpu_share.h"

const char gpu_outsider = 0, gpu_unplaced = 0;

typedef struct {
    int own, others, unplaced;
    gboolean has_mps_server;
    gint64 percent, memory_bytes; /* of its own */
} Tally;

static gint64 strict_sum(gint64 a, gint64 b)
{
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

/* The site's MPS server works for its clients, who are listed themselves. */
static Tally count(const GpuReading *reading, const void *const *owners, const void *job)
{
    Tally tally = {0};
    for (int i = 0; i < reading->process_count; i++) {
        const GpuProcess *process = &reading->processes[i];
        tally.has_mps_server |= process->is_mps_server;
        if (owners[i] == job) {
            tally.own++;
            tally.percent = strict_sum(tally.percent, process->percent);
            tally.memory_bytes = strict_sum(tally.memory_bytes, process->memory_bytes);
        } else if (owners[i] == &gpu_unplaced) {
            tally.unplaced++;
        } else if (owners[i] != &gpu_outsider || !process->is_mps_server) {
            tally.others++;
        }
    }
    return tally;
}

GpuShare gpu_share(const GpuReading *reading, const void *const *owners, const GpuTenant *tenant)
{
    Tally tally = count(reading, owners, tenant->job);
    GpuShare share = {.is_used = tally.own > 0,
                      .is_shared = reading->is_split || tally.others || tenant->is_granted_others,
                      .percent = UNKNOWN,
                      .memory_bytes = UNKNOWN};
    share.is_whole = !share.is_shared && (tenant->is_granted || (tally.own && !tally.unplaced));
    if (reading->process_count != UNKNOWN && !tally.unplaced) {
        /* Under MPS, the clients' work is all booked to the server. */
        gboolean is_blind = tally.own && (reading->is_split || tally.has_mps_server);
        share.percent = is_blind ? UNKNOWN : MIN(tally.percent, 100);
        share.memory_bytes = tally.memory_bytes;
        if (!tally.own)
            return share;
    }
    if (share.is_whole && reading->percent != UNKNOWN)
        share.percent = reading->percent;
    if (share.is_whole && share.memory_bytes == UNKNOWN)
        share.memory_bytes = reading->memory_bytes;
    return share;
}
