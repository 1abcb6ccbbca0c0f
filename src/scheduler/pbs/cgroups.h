#pragma once

#include "scheduler/pbs/conf.h"
#include "scheduler/scheduler.h"

#define PBS_ANCHOR_ROOM 3

/* Fills in all but their hierarchy. They point into `conf`. */
void pbs_set_anchors(CgroupAnchor anchors[PBS_ANCHOR_ROOM], const PbsConf *conf);

/* A provisional place has its cgroup's name for pbs_node_jobs_name. */
gboolean pbs_locate(const CgroupAnchor *anchors, const char *path, JobPlace *place);
