#include "scheduler/gridengine/gridengine.h"

static const ConfigKey keys[] = {{0}};

static void *open_scheduler(G_GNUC_UNUSED const SchedulerSettings *settings, G_GNUC_UNUSED GError **error)
{
    return NULL;
}

const SchedulerType gridengine_scheduler = {.name = "gridengine", .keys = keys, .open = open_scheduler};
