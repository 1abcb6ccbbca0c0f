/* Stands in for NVML, from its documented interface. Each call reads the file "script" beside the library:
 *
 *   gpu INDEX uuid=U minor=N percent=N memory=N capacity=N power=N energy=N mig=1
 *   compute|mps|graphics INDEX pid=N memory=N percent=N
 *   fault INDEX FUNCTION=STATUS|hang|crash      FUNCTION is a name below, or "all"; INDEX is -1 for init
 *
 * A figure that is left out is not supported. Each init adds a line to the file "opened". */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
};

typedef unsigned long long Wide;
typedef char Line[512];
typedef long Device; /* the index plus one, in place of a pointer */

typedef struct {
    unsigned pid;
    Wide memory;
} OldProcess;

typedef struct {
    unsigned pid;
    Wide memory;
    unsigned gpu_instance, compute_instance;
} Process;

typedef struct {
    unsigned pid;
    Wide time;
    unsigned sm, memory, encoder, decoder;
} Sample;

static int is_open;

static FILE *open_beside(const char *name, const char *mode)
{
    Dl_info self;
    char path[4096];
    dladdr(&is_open, &self);
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
             self.dli_fname, name);
    FILE *file = fopen(path, mode);
    if (!file)
        abort();
    return file;
}

/* Finds the GPU's line of that kind, after `skip` others. */
static int find_line(const char *kind, Device device, int skip, Line line)
{
    char start[64];
    int length = snprintf(start, sizeof start, "%s %ld ", kind, device - 1), found = 0;
    FILE *script = open_beside("script", "r");
    while (!found && fgets(line, sizeof(Line), script))
        found = strncmp(line, start, length) == 0 && skip-- == 0;
    fclose(script);
    return found;
}

static const char *find_value(const char *line, const char *key)
{
    char word[64];
    int length = snprintf(word, sizeof word, " %s=", key);
    const char *found = strstr(line, word);
    return found ? found + length : NULL;
}

static Wide find_number(const char *line, const char *key, Wide fallback)
{
    const char *value = find_value(line, key);
    return value ? strtoull(value, NULL, 10) : fallback;
}

static int fault(const char *function, Device device)
{
    Line line;
    if (!find_line("fault", device, 0, line))
        return device && !is_open ? UNINITIALIZED : SUCCESS;
    const char *what = find_value(line, function) ? find_value(line, function) : find_value(line, "all");
    while (what && strncmp(what, "hang", 4) == 0)
        pause();
    if (what && strncmp(what, "crash", 5) == 0)
        raise(SIGKILL);
    return what ? (int)strtol(what, NULL, 10) : SUCCESS;
}

static int get_wide(const char *key, Device device, Wide *value)
{
    Line line;
    int status = fault(key, device);
    if (status != SUCCESS)
        return status;
    if (!find_line("gpu", device, 0, line) || !find_value(line, key))
        return NOT_SUPPORTED;
    *value = find_number(line, key, 0);
    return SUCCESS;
}

static int get(const char *key, Device device, unsigned *value)
{
    Wide wide = 0xdead;
    int status = get_wide(key, device, &wide);
    *value = (unsigned)wide;
    return status;
}

const char *nvmlErrorString(int status)
{
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded"
           : status == GPU_IS_LOST     ? "GPU is lost"
                                       : "Unknown Error";
}

int nvmlInit_v2(void)
{
    FILE *opened = open_beside("opened", "a");
    fprintf(opened, "%d\n", getpid());
    fclose(opened);
    int status = fault("init", 0);
    is_open = status == SUCCESS;
    return status;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    Line line;
    for (*count = 0; find_line("gpu", *count + 1, 0, line);)
        ++*count;
    return is_open ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *device)
{
    Line line;
    *device = index + 1;
    return find_line("gpu", *device, 0, line) ? fault("handle", *device) : INVALID_ARGUMENT;
}

int nvmlDeviceGetUUID(Device device, char *uuid, unsigned length)
{
    Line line;
    const char *value = find_line("gpu", device, 0, line) ? find_value(line, "uuid") : NULL;
    if (!value)
        return NOT_SUPPORTED;
    snprintf(uuid, length, "%.*s", (int)strcspn(value, " \n"), value);
    return fault("uuid", device);
}

int nvmlDeviceGetName(Device device, char *name, unsigned length)
{
    snprintf(name, length, "Stand-in 80GB");
    return fault("name", device);
}

int nvmlDeviceGetMinorNumber(Device device, unsigned *minor)
{
    return get("minor", device, minor);
}

int nvmlDeviceGetUtilizationRates(Device device, unsigned rates[2])
{
    rates[1] = 1;
    return get("percent", device, rates);
}

int nvmlDeviceGetMemoryInfo(Device device, Wide memory[3])
{
    int status = get_wide("capacity", device, &memory[0]);
    status = status == SUCCESS ? get_wide("memory", device, &memory[2]) : status;
    memory[1] = status == SUCCESS ? memory[0] - memory[2] : 0;
    return status;
}

int nvmlDeviceGetPowerUsage(Device device, unsigned *power)
{
    return get("power", device, power);
}

int nvmlDeviceGetTotalEnergyConsumption(Device device, Wide *energy)
{
    return get_wide("energy", device, energy);
}

static int list(const char *kind, Device device, unsigned *count, void *entries, size_t size)
{
    Line line;
    unsigned room = *count;
    for (*count = 0; find_line(kind, device, (int)*count, line); ++*count) {
        Process process = {find_number(line, "pid", 0), find_number(line, "memory", ~0ULL), ~0U, ~0U};
        if (*count < room)
            memcpy((char *)entries + *count * size, &process, size);
    }
    return *count > room ? INSUFFICIENT_SIZE : fault(kind, device);
}

#define LIST(Kind, kind, version, Entry)                                                                     \
    int nvmlDeviceGet##Kind##RunningProcesses##version(Device device, unsigned *count, void *entries)        \
    {                                                                                                        \
        return list(kind, device, count, entries, sizeof(Entry));                                            \
    }

LIST(Compute, "compute", , OldProcess)
LIST(Graphics, "graphics", , OldProcess)

#if NEWEST >= 2
LIST(Compute, "compute", _v2, Process)
LIST(Graphics, "graphics", _v2, Process)
LIST(MPSCompute, "mps", _v2, Process)

int nvmlDeviceGetMigMode(Device device, unsigned *current, unsigned *pending)
{
    *pending = 0;
    return get("mig", device, current);
}
#endif

#if NEWEST >= 3
LIST(Compute, "compute", _v3, Process)
LIST(Graphics, "graphics", _v3, Process)
LIST(MPSCompute, "mps", _v3, Process)
#endif

int nvmlDeviceGetProcessUtilization(Device device, Sample *samples, unsigned *count, Wide since)
{
    Line line;
    if (find_line("gpu", device, 0, line) && find_number(line, "mig", 0))
        return NOT_SUPPORTED;
    unsigned room = *count;
    *count = 0;
    for (int i = 0; find_line("compute", device, i, line); i++) {
        Sample sample = {find_number(line, "pid", 0), since + 1, find_number(line, "percent", 0)};
        if (sample.sm && (*count)++ < room)
            samples[*count - 1] = sample;
    }
    return *count > room ? INSUFFICIENT_SIZE : *count ? fault("samples", device) : NOT_FOUND;
}
