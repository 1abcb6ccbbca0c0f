#include "gpu/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "gpu/lineage.h"
#include "sample/counter.h"

enum {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_TOO_SMALL = 7,
    NVML_NO_FUNCTION = 13,
};

typedef void *Device;

/* The calls without a version in their name give only the first two fields. */
typedef struct {
    guint32 pid;
    guint64 memory_bytes;
    guint32 gpu_instance, compute_instance;
} ProcessInfo;

typedef struct {
    guint32 pid;
    guint64 time_us;
    guint32 percent, memory_percent, encoder_percent, decoder_percent;
} ProcessSample;

static void *library;
static gint64 read_us[MOST_GPUS]; /* real time */

/* A driver may lack any function. */
#define CALL(name, parameters, ...)                                                                          \
    (dlsym(library, name) ? ((int(*) parameters)dlsym(library, name))(__VA_ARGS__) : NVML_NO_FUNCTION)

static const char *explain(int status)
{
    const char *(*describe)(int) = (const char *(*)(int))dlsym(library, "nvmlErrorString");
    return describe ? describe(status) : "it gave no reason";
}

int nvml_open(const char *name, GError **error)
{
    if (!(library = dlopen(name, RTLD_LAZY))) {
        fail(error, ERROR_FAILED, "%s (name NVML as library in [gpu], or set enabled = no there)", dlerror());
        return -1;
    }
    guint32 count = 0;
    int status = CALL("nvmlInit_v2", (void), );
    if (status == NVML_SUCCESS)
        status = CALL("nvmlDeviceGetCount_v2", (guint32 *), &count);
    if (status == NVML_SUCCESS)
        return (int)MIN(count, MOST_GPUS);
    fail(error, ERROR_FAILED, "NVML did not start: %s (see what nvidia-smi says)", explain(status));
    return -1;
}

static int get(const char *name, Device device, void *result)
{
    return CALL(name, (Device, void *), device, result);
}

static int get_text(const char *name, Device device, char *text)
{
    int status = CALL(name, (Device, char *, guint32), device, text, GPU_TEXT_BYTES);
    text[status == NVML_SUCCESS ? GPU_TEXT_BYTES - 1 : 0] = '\0';
    return status;
}

static gint64 get_number(const char *name, Device device, guint32 most)
{
    guint32 numbers[2];
    return get(name, device, numbers) == NVML_SUCCESS && numbers[0] <= most ? (gint64)numbers[0] : UNKNOWN;
}

static gint64 to_bytes(guint64 bytes)
{
    return bytes < G_GUINT64_CONSTANT(1) << 50 ? (gint64)bytes : UNKNOWN;
}

typedef struct {
    GpuReading *reading;
    guint32 pids[MOST_GPU_PROCESSES];
} Listing;

/* One that both computes and draws is in two lists. Returns FALSE if there are too many. */
static gboolean add_process(Listing *listing, const ProcessInfo *info)
{
    GpuReading *reading = listing->reading;
    for (int i = 0; i < reading->process_count; i++) {
        if (listing->pids[i] == info->pid)
            return TRUE;
    }
    if (reading->process_count == MOST_GPU_PROCESSES)
        return FALSE;
    listing->pids[reading->process_count] = info->pid;
    GpuProcess *process = &reading->processes[reading->process_count++];
    *process = (GpuProcess){.memory_bytes = to_bytes(info->memory_bytes), .percent = UNKNOWN};
    lineage_trace(process, info->pid);
    return TRUE;
}

static int list_processes(Listing *listing, Device device, const char *kind)
{
    static const char *const versions[] = {"_v3", "_v2", ""};
    /* Some drivers have written longer entries than their header says. */
    static guint8 entries[sizeof(ProcessInfo) * MOST_GPU_PROCESSES * 2] __attribute__((aligned(8)));
    int status = NVML_NO_FUNCTION;
    for (gsize i = 0; status == NVML_NO_FUNCTION && i < G_N_ELEMENTS(versions); i++) {
        g_autofree char *name = g_strconcat("nvmlDeviceGet", kind, "RunningProcesses", versions[i], NULL);
        gsize size = *versions[i] ? sizeof(ProcessInfo) : offsetof(ProcessInfo, gpu_instance);
        guint32 count = MOST_GPU_PROCESSES;
        status = CALL(name, (Device, guint32 *, void *), device, &count, entries);
        for (guint32 j = 0; status == NVML_SUCCESS && j < MIN(count, MOST_GPU_PROCESSES); j++) {
            ProcessInfo info;
            memcpy(&info, entries + j * size, size);
            status = add_process(listing, &info) ? NVML_SUCCESS : NVML_TOO_SMALL;
        }
    }
    return status;
}

/* Only busy processes are listed, and some drivers list each more than once. */
static void read_process_percents(const Listing *listing, Device device, gint64 since_us)
{
    static ProcessSample samples[4 * MOST_GPU_PROCESSES];
    guint32 count = G_N_ELEMENTS(samples);
    int status = CALL("nvmlDeviceGetProcessUtilization", (Device, ProcessSample *, guint32 *, guint64),
                      device, samples, &count, since_us);
    if (status != NVML_SUCCESS && status != NVML_NOT_FOUND)
        return;
    for (int i = 0; i < listing->reading->process_count; i++) {
        gint64 sum = 0, found = 0;
        for (guint32 j = 0; status == NVML_SUCCESS && j < MIN(count, G_N_ELEMENTS(samples)); j++) {
            if (samples[j].pid == listing->pids[i] && samples[j].percent <= 100) {
                sum += samples[j].percent;
                found++;
            }
        }
        listing->reading->processes[i].percent = sum / MAX(found, 1);
    }
}

static void read_processes(GpuReading *reading, Device device, gint64 since_us)
{
    static const char *const further_kinds[] = {"MPSCompute", "Graphics"};
    Listing listing = {reading};
    reading->process_count = 0;
    gboolean whole = list_processes(&listing, device, "Compute") == NVML_SUCCESS;
    for (gsize i = 0; whole && i < G_N_ELEMENTS(further_kinds); i++) {
        int status = list_processes(&listing, device, further_kinds[i]);
        whole = status == NVML_SUCCESS || status == NVML_NOT_SUPPORTED || status == NVML_NO_FUNCTION;
    }
    if (!whole)
        reading->process_count = UNKNOWN;
    if (reading->process_count > 0)
        read_process_percents(&listing, device, since_us);
}

static void read_figures(GpuReading *reading, Device device)
{
    guint32 mig_mode, next_mig_mode;
    reading->is_split = CALL("nvmlDeviceGetMigMode", (Device, guint32 *, guint32 *), device, &mig_mode,
                             &next_mig_mode) == NVML_SUCCESS &&
                        mig_mode;
    reading->minor = get_number("nvmlDeviceGetMinorNumber", device, MOST_GPUS - 1);
    reading->percent = get_number("nvmlDeviceGetUtilizationRates", device, 100);
    reading->power_mw = get_number("nvmlDeviceGetPowerUsage", device, G_MAXINT32);
    struct {
        guint64 total, free, used;
    } memory;
    gboolean has_memory = get("nvmlDeviceGetMemoryInfo", device, &memory) == NVML_SUCCESS;
    reading->capacity_bytes = has_memory ? to_bytes(memory.total) : UNKNOWN;
    reading->memory_bytes = has_memory ? to_bytes(memory.used) : UNKNOWN;
    if (get("nvmlDeviceGetTotalEnergyConsumption", device, &reading->energy_mj) != NVML_SUCCESS)
        reading->energy_mj = COUNTER_UNREAD;
    reading->time_us = clock_boot_us();
}

gboolean nvml_read(int index, GpuReading *reading, GError **error)
{
    Device device = NULL;
    int status = CALL("nvmlDeviceGetHandleByIndex_v2", (guint32, Device *), index, &device);
    if (status == NVML_SUCCESS)
        status = get_text("nvmlDeviceGetUUID", device, reading->uuid);
    if (status != NVML_SUCCESS)
        return fail(error, ERROR_FAILED, "GPU %d: %s (see what nvidia-smi says)", index, explain(status));
    reading->index = index;
    get_text("nvmlDeviceGetName", device, reading->model);
    read_figures(reading, device);
    gint64 now_us = g_get_real_time();
    read_processes(reading, device,
                   read_us[index] ? MIN(read_us[index], now_us - SECOND_US) : now_us - SECOND_US);
    read_us[index] = now_us;
    return TRUE;
}
