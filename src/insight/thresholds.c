#include "insight/thresholds.h"

const ConfigKey threshold_keys[] = {
    {"findings", "shortest_job", CONFIG_DURATION, "10min", "0s"},
    {"findings", "idle_cpus_percent", CONFIG_INTEGER, "40", "0"},
    {"findings", "idle_nodes_percent", CONFIG_INTEGER, "2", "0"},
    {"findings", "idle_gpu_percent", CONFIG_INTEGER, "10", "0"},
    {"findings", "oversubscribed_percent", CONFIG_INTEGER, "150", "0"},
    {"findings", "imbalanced_percent", CONFIG_INTEGER, "60", "0"},
    {"findings", "excess_memory_percent", CONFIG_INTEGER, "30", "0"},
    {"findings", "excess_time_percent", CONFIG_INTEGER, "25", "0"},
    {"findings", "small_io_size", CONFIG_SIZE, "4K", "1"},
    {"findings", "small_io_per_second", CONFIG_INTEGER, "1000", "0"},
    {"findings", "metadata_per_second", CONFIG_INTEGER, "500", "0"},
    {"findings", "headroom_percent", CONFIG_INTEGER, "30", "0"},
    {"findings", "least_core_time", CONFIG_DURATION, "30min", "0s"},
    {"findings", "least_gpu_time", CONFIG_DURATION, "10min", "0s"},
    {"findings", "least_memory", CONFIG_SIZE, "4G", "0"},
    {"findings", "least_time", CONFIG_DURATION, "1h", "0s"},
    {"findings", "least_calls", CONFIG_INTEGER, "500000", "0"},
    {0},
};

static Thresholds site;
static gboolean configured;

static gint64 number(const Config *config, const char *name)
{
    return config_number(config, "findings", name);
}

void thresholds_configure(const Config *config)
{
    site = (Thresholds){
        .shortest_job_us = number(config, "shortest_job"),
        .idle_cpus_percent = number(config, "idle_cpus_percent"),
        .idle_nodes_percent = number(config, "idle_nodes_percent"),
        .idle_gpu_percent = number(config, "idle_gpu_percent"),
        .oversubscribed_percent = number(config, "oversubscribed_percent"),
        .imbalanced_percent = number(config, "imbalanced_percent"),
        .excess_memory_percent = number(config, "excess_memory_percent"),
        .excess_time_percent = number(config, "excess_time_percent"),
        .small_io_bytes = number(config, "small_io_size"),
        .small_io_per_second = number(config, "small_io_per_second"),
        .metadata_per_second = number(config, "metadata_per_second"),
        .headroom_percent = number(config, "headroom_percent"),
        .least_core_us = number(config, "least_core_time"),
        .least_gpu_us = number(config, "least_gpu_time"),
        .least_memory_bytes = number(config, "least_memory"),
        .least_time_us = number(config, "least_time"),
        .least_calls = number(config, "least_calls"),
    };
    configured = TRUE;
}

static void *fall_back(G_GNUC_UNUSED void *unused)
{
    static const ConfigKey *const tables[] = {threshold_keys, NULL};
    if (!configured) {
        g_autoptr(Config) defaults = config_load(NULL, tables, NULL);
        thresholds_configure(defaults);
    }
    return &site;
}

const Thresholds *thresholds_of_site(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, fall_back, NULL);
}
