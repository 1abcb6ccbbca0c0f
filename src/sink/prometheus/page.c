#include "sink/prometheus/page.h"

#include "sink/label.h"

#define MICRO 1e-6

typedef struct {
    const char *name; /* in base units, without the "_total" of a counter */
    const char *help;
    double scale; /* 0 for 1 */
} Form;

static const Form forms[METRIC_COUNT] = {
    [METRIC_CPU_US] = {"cpu_seconds", "CPU time", MICRO},
    [METRIC_ANONYMOUS_BYTES] = {"anonymous_bytes", "Memory that belongs to no file"},
    [METRIC_SHARED_BYTES] = {"shared_bytes", "Shared memory and tmpfs"},
    [METRIC_CACHE_BYTES] = {"cache_bytes", "Page cache"},
    [METRIC_ALL_READ_BYTES] = {"all_read_bytes", "Read from files, pipes and sockets"},
    [METRIC_ALL_WRITE_BYTES] = {"all_write_bytes", "Written to files, pipes and sockets"},
    [METRIC_BLOCK_READ_BYTES] = {"block_read_bytes", "Read from block devices"},
    [METRIC_BLOCK_WRITE_BYTES] = {"block_write_bytes", "Written to block devices"},
    [METRIC_PROCESSES] = {"processes", "Live processes"},
    [METRIC_READ_BYTES] = {"read_bytes", "Read from files"},
    [METRIC_WRITE_BYTES] = {"write_bytes", "Written to files"},
    [METRIC_RESIDENT_BYTES] = {"resident_bytes", "The sum of the processes' resident sizes"},
    [METRIC_VIRTUAL_BYTES] = {"virtual_bytes", "The sum of the processes' virtual sizes"},
    [METRIC_MINOR_FAULTS] = {"minor_faults", "Page faults without a read from storage"},
    [METRIC_MAJOR_FAULTS] = {"major_faults", "Page faults with a read from storage"},
    [METRIC_THREADS] = {"threads", "Live threads"},
    [METRIC_CPU_KHZ] = {"cpu_frequency_hertz", "The frequency of the processors in use", 1e3},
    [METRIC_CPU_WAIT_US] = {"cpu_wait_seconds", "Threads' waits for a processor", MICRO},
    [METRIC_IO_WAIT_US] = {"io_wait_seconds", "Threads' waits for block I/O", MICRO},
    [METRIC_THROTTLED_US] = {"throttled_seconds", "Time held back by a CPU quota", MICRO},
    [METRIC_CPU_PRESSURE_US] = {"cpu_pressure_seconds", "Time with a thread stalled for CPU", MICRO},
    [METRIC_MEMORY_PRESSURE_US] = {"memory_pressure_seconds", "Time with a thread stalled for memory", MICRO},
    [METRIC_IO_PRESSURE_US] = {"io_pressure_seconds", "Time with a thread stalled for I/O", MICRO},
    [METRIC_READS] = {"reads", "Read calls"},
    [METRIC_WRITES] = {"writes", "Write calls"},
    [METRIC_OPENS] = {"opens", "Opens"},
    [METRIC_METADATA_CALLS] = {"metadata_calls", "Metadata calls"},
    [METRIC_ERRORS] = {"errors", "Errors"},
    [METRIC_IO_US] = {"io_seconds", "Time spent in calls", MICRO},
    [METRIC_ESTIMATED_US] = {"estimated_seconds", "Time in which the other counters were estimates", MICRO},
    [METRIC_GPU_PERCENT] = {"utilization_ratio", "Utilisation from 0 to 1", 0.01},
    [METRIC_GPU_MEMORY_BYTES] = {"memory_bytes", "Memory in use"},
    [METRIC_POWER_MW] = {"power_watts", "Power", 1e-3},
    [METRIC_ENERGY_UJ] = {"energy_joules", "Energy", MICRO},
    [METRIC_ENERGY_SHARE_UJ] = {"energy_share_joules", "An estimate of the job's part of the energy", MICRO},
    [METRIC_RECEIVED_BYTES] = {"received_bytes", "Data received"},
    [METRIC_SENT_BYTES] = {"sent_bytes", "Data sent"},
    [METRIC_RECEIVED_PACKETS] = {"received_packets", "Packets received"},
    [METRIC_SENT_PACKETS] = {"sent_packets", "Packets sent"},
};

typedef struct {
    gint64 source;
    const char *prefix;
    const char *label; /* of the subject */
    const char *scope;
} Group;

static const Group groups[] = {
    {UNKNOWN, "job_", NULL, "of the job on the node"},
    {SOURCE_MOUNT, "job_mount_", "mount", "of the job on the mount"},
    {SOURCE_GPU, "job_gpu_", "gpu", "of the job on the GPU"},
    {SOURCE_ENERGY, "node_", "meter", "of the whole node since the job began"},
    {SOURCE_INFINIBAND, "node_infiniband_", "port", "of the whole node since the job began"},
    {SOURCE_LUSTRE, "node_lustre_", "file_system", "of the whole node since the job began"},
    {SOURCE_NFS, "node_nfs_", "mount", "of the whole node since the job began"},
};

/* A metric has its heading written with its first value. */
typedef struct {
    GString *page;
    const char *name; /* without "jobtrail_" */
    const char *help; /* NULL once it is written */
} Family;

static void put(Family *family, const GString *labels, gint64 value, double scale)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (value == UNKNOWN)
        return;
    if (family->help)
        g_string_append_printf(family->page, "# HELP jobtrail_%s %s.\n# TYPE jobtrail_%s %s\n", family->name,
                               family->help, family->name,
                               g_str_has_suffix(family->name, "_total") ? "counter" : "gauge");
    family->help = NULL;
    g_ascii_formatd(digits, sizeof digits, scale == 0 ? "%.0f" : "%.16g",
                    (double)value * (scale == 0 ? 1 : scale));
    g_string_append_printf(family->page, labels->len ? "jobtrail_%s{%s} %s\n" : "jobtrail_%s%s %s\n",
                           family->name, labels->str, digits);
}

static GString *add_label(GString *labels, const char *name, const char *value)
{
    if (!name || !value)
        return labels;
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    label_append(labels, value, "\"");
    return g_string_append_c(labels, '"');
}

/* Prometheus keeps the label `job` for itself. */
static GString *labels_of(const Record *record)
{
    GString *labels = add_label(g_string_new(NULL), "cluster", record->cluster);
    return add_label(add_label(labels, "job_id", record->job), "node", record->node);
}

static void labels_free(void *labels)
{
    g_string_free(labels, TRUE);
}

static void put_metric(GString *page, const Group *group, Metric metric, const GPtrArray *samples,
                       const GPtrArray *labels)
{
    const Form *form = &forms[metric];
    const char *word = form->name ? form->name : metric_info[metric].name;
    g_autofree char *name =
        g_strconcat(group->prefix, word, metric_info[metric].counter ? "_total" : "", NULL);
    g_autofree char *help = g_strconcat(form->help ? form->help : word, ", ", group->scope, NULL);
    Family family = {page, name, help};
    for (guint i = 0; i < samples->len; i++)
        put(&family, labels->pdata[i], ((const SampleRecord *)samples->pdata[i])->values[metric],
            form->scale);
}

static void put_group(GString *page, const Group *group, const GList *presences)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(labels_free);
    for (; presences; presences = presences->next) {
        const GPtrArray *all = ((const Presence *)presences->data)->samples;
        for (guint i = 0; i < all->len; i++) {
            SampleRecord *sample = all->pdata[i];
            if (sample->source != group->source)
                continue;
            g_ptr_array_add(samples, sample);
            g_ptr_array_add(labels, add_label(labels_of(&sample->head), group->label, sample->subject));
        }
    }
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        put_metric(page, group, metric, samples, labels);
    Family memory = {page, "job_memory_bytes", "Anonymous and shared memory, of the job on the node"};
    for (guint i = 0; group->source == UNKNOWN && i < samples->len; i++) {
        const gint64 *values = ((const SampleRecord *)samples->pdata[i])->values;
        put(&memory, labels->pdata[i], known_sum(values[METRIC_ANONYMOUS_BYTES], values[METRIC_SHARED_BYTES]),
            0);
    }
}

static void add_owner(GString *labels, const Presence *presence, const JobStateRecord *state)
{
    if (presence->totals && presence->totals->uid != UNKNOWN)
        g_string_append_printf(labels, "%suid=\"%" G_GINT64_FORMAT "\"", labels->len ? "," : "",
                               presence->totals->uid);
    if (!state)
        return;
    add_label(labels, "user", state->user);
    add_label(labels, "account", state->account);
    add_label(labels, "partition", state->partition);
    add_label(labels, "name", state->name);
}

static void put_jobs(GString *page, const Board *board, const GList *presences)
{
    g_autoptr(GString) limits = g_string_new(NULL);
    Family info = {page, "job_info", "1 while the job is on the node"};
    Family limit = {limits, "job_memory_limit_bytes", "The limit of the job's cgroup on the node"};
    for (; presences; presences = presences->next) {
        const Presence *presence = presences->data;
        if (presence->ended)
            continue;
        g_autoptr(GString) labels = labels_of(presence->head);
        put(&limit, labels, presence->totals ? presence->totals->memory_limit_bytes : UNKNOWN, 0);
        add_owner(labels, presence, board_state_of(board, presence));
        put(&info, labels, 1, 0);
    }
    g_string_append(page, limits->str);
}

static void put_mounts(GString *page, const Board *board)
{
    g_autoptr(GList) mounts = g_hash_table_get_values(board->mounts);
    g_autoptr(GString) latencies = g_string_new(NULL);
    Family state = {page, "mount_state", "1 for the state in which the node's probes find the mount"};
    Family latency = {latencies, "mount_latency_seconds", "The mean time of those probes"};
    for (const GList *item = mounts; item; item = item->next) {
        const MountHealthRecord *health = item->data;
        g_autoptr(GString) labels = add_label(labels_of(&health->head), "mount", health->path);
        put(&latency, labels, health->latency_us, MICRO);
        gsize length = labels->len;
        for (gint64 each = 0; mount_health_names[each]; each++)
            put(&state, add_label(g_string_truncate(labels, length), "state", mount_health_names[each]),
                each == health->state, 0);
    }
    g_string_append(page, latencies->str);
}

GString *board_page(const Board *board)
{
    GString *page = g_string_new(NULL);
    g_autoptr(GList) presences = g_hash_table_get_values(board->presences);
    put_jobs(page, board, presences);
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++)
        put_group(page, &groups[i], presences);
    put_mounts(page, board);
    g_autoptr(GString) none = g_string_new(NULL);
    put(&(Family){page, "dropped_records_total", "Records that found no room among max_series"}, none,
        board->dropped, 0);
    return page;
}
