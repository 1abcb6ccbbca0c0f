#include "scheduler/scheduler.h"

#include "scheduler/gridengine/gridengine.h"
#include "scheduler/htcondor/htcondor.h"
#include "scheduler/login.h"
#include "scheduler/lsf/lsf.h"
#include "scheduler/pbs/pbs.h"
#include "scheduler/slurm/slurm.h"

const SchedulerType *const scheduler_types[] = {
    &slurm_scheduler, &htcondor_scheduler, &pbs_scheduler, &gridengine_scheduler,
    &lsf_scheduler,   &login_scheduler,    NULL,
};

void job_place_clear(JobPlace *place)
{
    g_free(place->job);
    g_free(place->node);
    g_free(place->job_path);
    g_free(place->step);
    g_free(place->step_path);
    g_free(place->task_cgroup);
    *place = (JobPlace){.uid = UNKNOWN};
}
