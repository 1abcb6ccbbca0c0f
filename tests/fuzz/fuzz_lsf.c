/* LSF's log, job files and configuration. */
#include "scheduler/lsf/accounting.h"
#include "scheduler/lsf/conf.h"
#include "scheduler/lsf/spool.h"
#include "schedulers.h"

static gboolean accounting(Input input)
{
    return read_accounting(&lsf_accounting, input);
}

static gboolean spool(Input input)
{
    return read_spool(&lsf_spool_layout, NULL, input);
}

static gboolean conf(Input input)
{
    input_make_files(input);
    g_autoptr(LsfConf) loaded = lsf_conf_load(fuzz_default_config(), "head.example", NULL);
    return loaded != NULL;
}

FUZZ_TARGET("lsf", {"accounting", accounting}, {"spool", spool}, {"conf", conf})
