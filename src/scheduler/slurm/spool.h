/* StateSaveLocation, which has each job's script and environment. */
#pragma once

#include "scheduler/spool.h"

extern const SpoolLayout slurm_spool_layout;
