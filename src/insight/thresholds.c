#include "insight/thresholds.h"

const ConfigKey threshold_keys[] = {
    {"findings", "shortest_job", CONFIG_DURATION, "10min", "0s"},
    {0},
};

static Thresholds site = {10 * G_TIME_SPAN_MINUTE};

const Thresholds *thresholds_of_site(void)
{
    return &site;
}

void thresholds_configure(const Config *config)
{
    site.shortest_job_us = config_number(config, "findings", "shortest_job");
}
