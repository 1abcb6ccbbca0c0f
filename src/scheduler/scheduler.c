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

static void source_clear(void *source)
{
    g_free(((SchedulerSource *)source)->path);
}

HostRole scheduler_describe(const Scheduler *scheduler)
{
    HostRole role = {.sources = g_array_new(FALSE, FALSE, sizeof(SchedulerSource))};
    g_array_set_clear_func(role.sources, source_clear);
    if (scheduler->type->describe)
        scheduler->type->describe(scheduler->self, &role);
    return role;
}

void host_role_add_source(HostRole *role, SchedulerSource source)
{
    source.path = g_strdup(source.path);
    g_array_append_val(role->sources, source);
}

void host_role_clear(HostRole *role)
{
    g_clear_pointer(&role->sources, g_array_unref);
}
