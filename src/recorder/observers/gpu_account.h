/* One stay's use of the node's GPUs. */
#pragma once

#include "recorder/stay.h"
#include "sample/counter.h"
#include "sample/gpu_share.h"

/* One of the node's GPUs, as last read. */
typedef struct {
    char *uuid, *model;
    gint64 index, minor, capacity_bytes;
    Counter energy;
    guint round; /* the last that it was read in */
} Gpu;

typedef struct {
    Stay *stay;
    enum {
        GRANT_UNASKED,
        GRANT_ASKED,
        GRANT_SETTLED
    } stage;
    GpuGrant grant;
    GHashTable *claims; /* the indexes and UUIDs that its environments name, which its user can forge */
    GPtrArray *uses;
    gboolean was_read;
    gint64 missed; /* readings */
    gint64 unattributed;
} GpuAccount;

GpuAccount *gpu_account_new(Stay *stay);
void gpu_account_free(void *data);

/* Whether it is running, and may be using GPUs. */
gboolean gpu_account_is_watched(const GpuAccount *account);

gboolean gpu_account_is_granted(const GpuAccount *account, const Gpu *gpu);

/* Looks for claims in the environments that wait in the stay's outbox. */
void gpu_account_find_claims(GpuAccount *account);

/* Makes sure of a record for the GPU, if it is allocated to the job. */
void gpu_account_allocate(GpuAccount *account, const Gpu *gpu);

typedef struct {
    const GpuReading *reading;
    Growth energy_mj;
    gint64 interval_us; /* between readings */
} GpuNews;

void gpu_account_add(GpuAccount *account, const Gpu *gpu, const GpuNews *news, const GpuShare *share);

/* After a round of readings, of which some may have `failed`. */
void gpu_account_end_round(GpuAccount *account, guint round, gboolean failed);

/* Queues a sample for each of its GPUs. */
void gpu_account_sample(GpuAccount *account, gint64 time_us, gint64 stale_us);

void gpu_account_report(GpuAccount *account);
