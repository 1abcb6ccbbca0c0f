/* OpenPBS and PBS Professional ask for chunks, and a `select` replaces the last one whole. Torque asks for
 * nodes in the same way, and for the whole job's memory beside them. */
#include <string.h>

#include "base/clock.h"
#include "scheduler/dialects/dialects.h"

/* The value of `name` in a chunk such as "2:ncpus=4:mem=8gb". */
static const char *chunk_value(char **chunk, const char *name)
{
    for (; *chunk; chunk++) {
        if (g_str_has_prefix(*chunk, name) && (*chunk)[strlen(name)] == '=')
            return *chunk + strlen(name) + 1;
    }
    return NULL;
}

/* Over chunks joined by "+". UNKNOWN if any leaves it to the site's default. */
static gint64 sum_chunks(const char *text, const char *name)
{
    g_auto(GStrv) chunks = g_strsplit(text ? text : "", "+", -1);
    gint64 total = UNKNOWN;
    for (char **each = chunks; *each; each++) {
        g_auto(GStrv) chunk = g_strsplit(*each, ":", -1);
        const char *value = chunk_value(chunk, name);
        gint64 amount = g_str_equal(name, "mem") ? parse_bytes(value, 1) : parse_count(value);
        if ((amount = known_product(amount, MAX(1, parse_count(chunk[0])))) == UNKNOWN)
            return UNKNOWN;
        total = known_sum(total, amount);
    }
    return total;
}

/* Several chunks may share a node, so they say nothing of the count of nodes. */
static void reckon(Options *options, const JobStateRecord *job, Wish *least, Wish *most)
{
    const char *select = options_text(options, "select"), *nodes = options_text(options, "nodes");
    if (select) {
        least->cpus = sum_chunks(select, "ncpus");
        least->memory_bytes = sum_chunks(select, "mem");
        least->gpus = sum_chunks(select, "ngpus");
    } else {
        const char *cpus = options_text(options, options_text(options, "procs") ? "procs" : "ncpus");
        const char *memory = options_text(options, "mem");
        least->cpus = nodes ? sum_chunks(nodes, "ppn") : parse_count(cpus);
        least->memory_bytes = memory
                                  ? parse_bytes(memory, 1)
                                  : known_product(parse_bytes(options_text(options, "pmem"), 1), job->cpus);
        least->gpus = nodes ? sum_chunks(nodes, "gpus") : parse_count(options_text(options, "ngpus"));
    }
    least->time_limit_us = parse_clock_us(options_text(options, "walltime"), SECOND_US);
    *most = *least;
}

static void spell_walltime(const Spelling *spelling)
{
    if (spelling->wish->time_limit_us == UNKNOWN)
        return;
    g_autofree char *hours = spell_hours(spelling);
    spell(spelling, "-l walltime=%s:00", hours);
}

/* The first chunk of the script's `resource`, or none. */
static char **split_first_chunk(const Spelling *spelling, const char *resource)
{
    const char *text = options_text(spelling->options, resource);
    g_autofree char *first = text ? g_strndup(text, strcspn(text, "+")) : g_strdup("");
    return g_strsplit(first, ":", -1);
}

static gint64 gpus_per_node(const Spelling *spelling)
{
    return divide_up(spelling->gpus, spelling->nodes);
}

static void spell_select(const Spelling *spelling)
{
    g_auto(GStrv) before = split_first_chunk(spelling, "select");
    gint64 cpus = divide_up(spelling->cpus, spelling->nodes);
    gint64 ranks = parse_count(chunk_value(before, "mpiprocs"));
    g_autoptr(GString) chunk = g_string_new(NULL);
    g_string_printf(chunk, COUNT ":ncpus=" COUNT, spelling->nodes, cpus);
    if (ranks != UNKNOWN)
        g_string_append_printf(chunk, ":mpiprocs=" COUNT, MIN(ranks, cpus));

    Wish whole = *spelling->wish;
    Spelling kept = *spelling;
    kept.wish = &whole;
    if (whole.memory_bytes == UNKNOWN)
        whole.memory_bytes = spelling->job->memory_bytes;
    if (whole.memory_bytes != UNKNOWN) {
        g_autofree char *size = spell_memory(&kept, spelling->nodes, "mb", "gb");
        g_string_append_printf(chunk, ":mem=%s", size);
    }
    if (gpus_per_node(spelling) > 0)
        g_string_append_printf(chunk, ":ngpus=" COUNT, gpus_per_node(spelling));
    spell(spelling, "-l select=%s", chunk->str);
}

static gboolean reshapes(const Wish *wish)
{
    return wish->nodes != UNKNOWN || wish->cpus != UNKNOWN || wish->gpus != UNKNOWN;
}

static void spell_pbs(const Spelling *spelling)
{
    if (reshapes(spelling->wish) || spelling->wish->memory_bytes != UNKNOWN)
        spell_select(spelling);
    spell_walltime(spelling);
}

static void spell_torque(const Spelling *spelling)
{
    if (reshapes(spelling->wish)) {
        spell(spelling, "-l nodes=" COUNT ":ppn=" COUNT, spelling->nodes,
              divide_up(spelling->cpus, spelling->nodes));
        if (gpus_per_node(spelling) > 0)
            g_string_append_printf(spelling->text, ":gpus=" COUNT, gpus_per_node(spelling));
    }
    if (spelling->wish->memory_bytes != UNKNOWN) {
        gboolean by_cpu = options_text(spelling->options, "pmem") != NULL;
        g_autofree char *size = spell_memory(spelling, by_cpu ? spelling->cpus : 1, "mb", "gb");
        spell(spelling, "-l %s=%s", by_cpu ? "pmem" : "mem", size);
    }
    spell_walltime(spelling);
}

static const char *const variables[] = {"PBS_*", "NCPUS", "TMPDIR", "ENVIRONMENT", NULL};

const Dialect pbs_dialect = {
    "pbs",
    " ",
    spell_pbs,
    "#PBS",
    {[SLIP_LATE] = TRUE},
    options_read_resources,
    .reckon = reckon,
    .variables = variables,
};

const Dialect torque_dialect = {
    "torque",
    " ",
    spell_torque,
    "#PBS",
    {[SLIP_LATE] = TRUE},
    options_read_resources,
    .reckon = reckon,
    .variables = variables,
};
