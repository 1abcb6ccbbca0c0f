/* From where on a site calls something waste: the keys of [findings]. */
#pragma once

#include "base/config.h"

extern const ConfigKey threshold_keys[];

typedef struct {
    gint64 shortest_job_us; /* shorter ones are told of no waste */
} Thresholds;

/* Those of the configuration that this process has loaded, or else the defaults. */
const Thresholds *thresholds_of_site(void);

/* Call it before any thread asks for them. */
void thresholds_configure(const Config *config);
