/* Memory and GPUs are for each slot. Sites name their parallel environments, which also choose the nodes. */
#include <string.h>

#include "base/clock.h"
#include "scheduler/dialects/dialects.h"

/* The most binding first. */
static const char *const memory_resources[] = {"h_vmem", "h_rss", "m_mem_free", "mem_free", "virtual_free"};

/* Soft requests are not kept: they need not be granted. Each line starts hard. */
static void read_words(Options *options, char **words)
{
    gboolean soft = FALSE;
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, "-soft") || g_str_equal(*word, "-hard"))
            soft = g_str_equal(*word, "-soft");
        if (g_str_equal(*word, "-l") && !soft)
            options_read_resources(options, (char *[]){*word, word[1], NULL});
        if (g_str_equal(*word, "-pe") && word[1]) {
            options_set(options, "-pe", word[1]);
            options_set(options, "-slots", word[2]);
        }
    }
}

static const char *memory_resource(Options *options)
{
    for (gsize i = 0; i < G_N_ELEMENTS(memory_resources); i++) {
        if (options_text(options, memory_resources[i]))
            return memory_resources[i];
    }
    return memory_resources[0];
}

static gboolean limits_address_space(Options *options)
{
    return g_str_equal(memory_resource(options), "h_vmem");
}

static void reckon(Options *options, const JobStateRecord *job, Wish *least, Wish *most)
{
    const char *size = options_text(options, memory_resource(options));
    parse_range(options_text(options, "-slots"), '-', &least->cpus, &most->cpus);
    least->memory_bytes = most->memory_bytes = known_product(parse_bytes(size, 1), job->cpus);
    if (least->memory_bytes != UNKNOWN && strpbrk(size, "kmgt")) /* powers of 1000 */
        least->memory_bytes -= least->memory_bytes / 10;
    least->time_limit_us = most->time_limit_us = parse_clock_us(options_text(options, "h_rt"), SECOND_US);
}

static void spell_wish(const Spelling *spelling)
{
    const Wish *wish = spelling->wish;
    const char *environment = options_text(spelling->options, "-pe");
    if (wish->cpus != UNKNOWN)
        spell(spelling, "-pe %s " COUNT, environment ? environment : "smp", spelling->cpus);
    if (wish->memory_bytes != UNKNOWN) {
        g_autofree char *size = spell_memory(spelling, spelling->cpus, "M", "G");
        spell(spelling, "-l %s=%s", memory_resource(spelling->options), size);
    }
    if (wish->gpus != UNKNOWN)
        spell(spelling, "-l gpu=" COUNT, divide_up(wish->gpus, spelling->cpus));
    if (wish->time_limit_us != UNKNOWN) {
        g_autofree char *hours = spell_hours(spelling);
        spell(spelling, "-l h_rt=%s:00", hours);
    }
}

static const char *const variables[] = {"SGE_*",   "JOB_ID",  "JOB_NAME",  "JOB_SCRIPT",  "NHOSTS",
                                        "NQUEUES", "NSLOTS",  "PE",        "PE_HOSTFILE", "QUEUE",
                                        "REQNAME", "REQUEST", "RESTARTED", "ARC",         "ENVIRONMENT",
                                        "TMP",     "TMPDIR",  "QRSH_PORT", NULL};

const Dialect gridengine_dialect = {
    "gridengine",
    " ",
    spell_wish,
    "#$",
    {[SLIP_INDENTED] = TRUE},
    read_words,
    .reckon = reckon,
    .limits_address_space = limits_address_space,
    .variables = variables,
};
