#include "store/retention.h"

#include "record/record.h"

/* A bare number is seconds, so the least value turns "jobs = 365" into an error. */
/* clang-format off */
#define KEPT_FOR(name) {"retention", name, CONFIG_DURATION, NULL, "1d"}
/* clang-format on */

const ConfigKey retention_keys[] = {
    [DATA_FULL_SAMPLES] = KEPT_FOR("full_samples"),
    [DATA_SAMPLES] = KEPT_FOR("samples"),
    [DATA_PROCESSES] = KEPT_FOR("processes"),
    [DATA_FILES] = KEPT_FOR("files"),
    [DATA_ENVIRONMENTS] = KEPT_FOR("environments"),
    [DATA_SCRIPTS] = KEPT_FOR("scripts"),
    [DATA_ERROR_OUTPUT] = KEPT_FOR("error_output"),
    [DATA_LINKS] = KEPT_FOR("links"),
    [DATA_MOUNT_HEALTH] = KEPT_FOR("mount_health"),
    [DATA_JOBS] = KEPT_FOR("jobs"),
    {"retention", "thinned_interval", CONFIG_DURATION, "10min", "1s"},
    {"retention", "interval", CONFIG_DURATION, "6h", "100ms"},
    {0},
};

Retention retention_read(const Config *config)
{
    Retention retention = {.thinned_interval_us = config_number(config, "retention", "thinned_interval")};
    for (DataKind kind = 0; kind < DATA_KIND_COUNT; kind++)
        retention.keep_us[kind] = config_number(config, "retention", retention_keys[kind].name);
    return retention;
}

gint64 retention_cutoff(const Retention *retention, DataKind kind, gint64 now_us)
{
    gint64 cutoff_us = retention->keep_us[kind] > 0 ? now_us - retention->keep_us[kind] : UNKNOWN;
    gint64 jobs_us = retention->keep_us[DATA_JOBS];
    gboolean is_part = kind >= DATA_SAMPLES && kind <= DATA_ERROR_OUTPUT;
    return is_part && jobs_us > 0 ? MAX(cutoff_us, now_us - jobs_us) : cutoff_us;
}

gint64 retention_advance(gint64 clock_us, gint64 wall_us, gint64 most_us, gint64 *now_us)
{
    *now_us =
        clock_us == UNKNOWN || most_us == UNKNOWN ? wall_us : MIN(wall_us, known_sum(clock_us, most_us));
    return most_us == UNKNOWN ? wall_us : MAX(clock_us, *now_us);
}
