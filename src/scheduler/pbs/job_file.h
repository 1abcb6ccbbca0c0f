/* A job's .JB file, or a Torque array's .TA: XML from later releases of Torque, and else the program's own
 * structs. */
#pragma once

#include "scheduler/pbs/attributes.h"

/* NULL if it is not whole. The bytes are followed by a NUL. Of structs, it finds only the environment and
 * euser. */
PbsAttributes *pbs_job_file_parse(GBytes *content);

/* Its Variable_List as a list, or NULL if it has none. */
GBytes *pbs_job_file_environment(PbsAttributes *attributes);
