/* Memory is reserved for each slot, and GPUs are for each host. */
#include <string.h>

#include "base/clock.h"
#include "scheduler/dialects/dialects.h"

static void read_words(Options *options, char **words)
{
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, "-n") || g_str_equal(*word, "-W") || g_str_equal(*word, "-M"))
            options_set(options, *word, word[1]);
    }
}

/* Memory is left out: the site chooses its unit, and whether it counts for a slot, a host or the job. */
static void reckon(Options *options, G_GNUC_UNUSED const JobStateRecord *job, Wish *least, Wish *most)
{
    parse_range(options_text(options, "-n"), ',', &least->cpus, &most->cpus);
    least->time_limit_us = most->time_limit_us = parse_clock_us(options_text(options, "-W"), MINUTE_US);
}

static void spell_wish(const Spelling *spelling)
{
    const Wish *wish = spelling->wish;
    if (wish->cpus != UNKNOWN)
        spell(spelling, "-n " COUNT, spelling->cpus);
    if (wish->nodes == 1)
        spell(spelling, "-R \"span[hosts=1]\"");
    else if (wish->nodes != UNKNOWN)
        spell(spelling, "-R \"span[ptile=" COUNT "]\"", divide_up(spelling->cpus, spelling->nodes));
    if (wish->memory_bytes != UNKNOWN) {
        g_autofree char *size = spell_memory(spelling, spelling->cpus, "MB", "GB");
        g_autofree char *limit = spell_memory(spelling, spelling->nodes, "MB", "GB");
        spell(spelling, "-R \"rusage[mem=%s]\"", size);
        if (options_text(spelling->options, "-M"))
            spell(spelling, "-M %s", limit);
    }
    if (wish->gpus > 0)
        spell(spelling, "-gpu \"num=" COUNT "\"", divide_up(wish->gpus, spelling->nodes));
    if (wish->time_limit_us != UNKNOWN) {
        g_autofree char *hours = spell_hours(spelling);
        spell(spelling, "-W %s", hours);
    }
}

static const char *const variables[] = {"LSB_*",
                                        "LSF_*",
                                        "LS_JOBPID",
                                        "LS_SUBCWD",
                                        "LS_EXECCWD",
                                        "LS_EXEC_T",
                                        "__LSF_*",
                                        "BSUB_BLOCK_EXEC_HOST",
                                        "LSFUSER",
                                        "HOSTTYPE",
                                        "SBD_KRB5CCNAME_VAL",
                                        "EGO_*",
                                        "RM_CPUTASK*",
                                        "CUDA_VISIBLE_DEVICES_ORIG",
                                        "TMPDIR",
                                        NULL};

const Dialect lsf_dialect = {
    "lsf",
    " ",
    spell_wish,
    "#BSUB",
    {[SLIP_DASH] = TRUE},
    read_words,
    .reckon = reckon,
    .variables = variables,
};
