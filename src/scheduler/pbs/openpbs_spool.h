/* The mom_priv/jobs of OpenPBS and PBS Professional, whose servers keep scripts in a database. */
#pragma once

#include "scheduler/pbs/node_jobs.h"
#include "scheduler/spool.h"

/* The layout's data. */
typedef struct {
    const char *name;
    const CgroupAnchor *anchors;
    PbsNodeJobs *jobs; /* is told of each job file */
} OpenPbsNode;

extern const SpoolLayout openpbs_spool_layout;
