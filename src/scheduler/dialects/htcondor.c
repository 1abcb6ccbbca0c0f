/* Requests are lines of a submit file, which is not the job's script. Each is for one machine. */
#include "base/clock.h"
#include "scheduler/dialects/dialects.h"

static void spell_wish(const Spelling *spelling)
{
    const Wish *wish = spelling->wish;
    if (wish->nodes != UNKNOWN)
        spell(spelling, "machine_count = " COUNT, spelling->nodes);
    if (wish->cpus != UNKNOWN)
        spell(spelling, "request_cpus = " COUNT, divide_up(spelling->cpus, spelling->nodes));
    if (wish->memory_bytes != UNKNOWN) {
        g_autofree char *size = spell_memory(spelling, spelling->nodes, "MB", "GB");
        spell(spelling, "request_memory = %s", size);
    }
    if (wish->gpus != UNKNOWN)
        spell(spelling, "request_gpus = " COUNT, divide_up(wish->gpus, spelling->nodes));
    if (wish->time_limit_us != UNKNOWN)
        spell(spelling, "allowed_execute_duration = " COUNT, divide_up(wish->time_limit_us, SECOND_US));
}

static const char *const variables[] = {
    "_CONDOR_*",       "_condor_*", "_CHIRP_*", "CONDOR_*",           "BATCH_SYSTEM",
    "TMPDIR",          "TMP",       "TEMP",     "APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR",
    "X509_USER_PROXY", NULL};

const Dialect htcondor_dialect = {
    "htcondor",
    ", ",
    spell_wish,
    .variables = variables,
};
