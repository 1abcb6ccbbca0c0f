/* Memory and --gres are for each node, and CPUs for each task. */
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/dialects/dialects.h"
#include "scheduler/slurm/fields.h"

#define THREADS_PER_CORE 2

static const char *const short_options[][2] = {
    {"-N", "nodes"}, {"-n", "ntasks"}, {"-c", "cpus-per-task"}, {"-t", "time"}, {"-G", "gpus"},
};

/* With any of these, the CPUs are not the tasks times the CPUs of each. */
static const char *const other_cpu_options[] = {
    "exclusive",         "hint",
    "threads-per-core",  "ntasks-per-core",
    "ntasks-per-socket", "ntasks-per-gpu",
    "cpus-per-gpu",      "mincpus",
    "overcommit",        "core-spec",
    "cores-per-socket",  "sockets-per-node",
    "extra-node-info",   NULL,
};

static void read_words(Options *options, char **words)
{
    for (char **word = words; *word; word++) {
        if (g_ascii_strcasecmp(*word, "hetjob") == 0 || g_ascii_strcasecmp(*word, "packjob") == 0)
            options_set(options, "hetjob", "");
        if (g_str_equal(*word, "-O"))
            options_set(options, "overcommit", "");
        if (g_str_has_prefix(*word, "--")) {
            g_auto(GStrv) pair = g_strsplit(*word + 2, "=", 2);
            const char *name = g_strcmp0(pair[0], "tasks-per-node") == 0 ? "ntasks-per-node" : pair[0];
            if (name)
                options_set(options, name, pair[1] ? pair[1] : word[1] ? word[1] : "");
        }
        for (gsize i = 0; i < G_N_ELEMENTS(short_options); i++) {
            if (g_str_has_prefix(*word, short_options[i][0]))
                options_set(options, short_options[i][1], (*word)[2] ? *word + 2 : word[1]);
        }
    }
}

/* sbatch puts these there, whether they came from the script or from its own arguments. */
static void read_environment(Options *options, GBytes *environment)
{
    options_set(options, "ntasks", list_lookup(environment, "SLURM_NTASKS"));
    options_set(options, "ntasks-per-node", list_lookup(environment, "SLURM_NTASKS_PER_NODE"));
    options_set(options, "cpus-per-task", list_lookup(environment, "SLURM_CPUS_PER_TASK"));
    options_set(options, "submitted", "");
}

static gint64 count_of(Options *options, const char *name)
{
    return parse_count(options_text(options, name));
}

static gint64 count_tasks(Options *options, gint64 nodes)
{
    gint64 tasks = count_of(options, "ntasks");
    return tasks != UNKNOWN ? tasks : known_product(MAX(1, count_of(options, "ntasks-per-node")), nodes);
}

/* It also reads D-H and D-H:M, which Slurm never prints. */
static gint64 parse_time_us(const char *text)
{
    const char *hours = text ? strchr(text, '-') : NULL;
    const char *rest = !hours || strchr(hours, ':') != strrchr(hours, ':') ? ""
                       : strchr(hours, ':')                                ? ":0"
                                                                           : ":0:0";
    g_autofree char *whole = g_strconcat(text ? text : "", rest, NULL);
    return slurm_time_limit_us(whole);
}

static void reckon_cpus(Options *options, const JobStateRecord *job, Wish *least, Wish *most)
{
    gint64 each = count_of(options, "cpus-per-task");
    if (each == UNKNOWN && count_of(options, "ntasks") == UNKNOWN &&
        count_of(options, "ntasks-per-node") == UNKNOWN)
        return;
    gint64 tasks = count_tasks(options, job->node_count);
    least->cpus = known_product(tasks, MAX(1, each));
    most->cpus = known_product(tasks, divide_up(MAX(1, each), THREADS_PER_CORE) * THREADS_PER_CORE);
    for (const char *const *name = other_cpu_options; *name; name++) {
        if (options_text(options, *name))
            least->cpus = UNKNOWN;
    }
}

static gint64 reckon_memory(Options *options, const JobStateRecord *job)
{
    const struct {
        const char *name;
        gint64 parts;
    } forms[] = {{"mem", job->node_count}, {"mem-per-cpu", job->cpus}, {"mem-per-gpu", job->gpus}};
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++) {
        gint64 bytes = parse_bytes(options_text(options, forms[i].name), MIB);
        if (bytes != UNKNOWN)
            return known_product(known_product(divide_up(bytes, MIB), MIB), forms[i].parts);
    }
    return UNKNOWN;
}

/* From [TYPE:]COUNT,... */
static gint64 count_gpus(const char *text)
{
    g_auto(GStrv) items = g_strsplit(text ? text : "", ",", -1);
    gint64 total = UNKNOWN;
    for (char **item = items; *item; item++)
        total = known_sum(total, parse_count(strchr(*item, ':') ? strrchr(*item, ':') + 1 : *item));
    return total;
}

static gint64 reckon_gpus(Options *options, const JobStateRecord *job)
{
    const char *gres = options_text(options, "gres");
    gint64 in_gres = gres ? slurm_requested_gpus(gres) : 0;
    gint64 each_node = in_gres > 0 ? in_gres : count_gpus(options_text(options, "gpus-per-node"));
    gint64 by_tasks = known_product(count_gpus(options_text(options, "gpus-per-task")),
                                    count_tasks(options, job->node_count));
    return MAX(count_gpus(options_text(options, "gpus")),
               MAX(known_product(each_node, job->node_count), by_tasks));
}

static void reckon(Options *options, const JobStateRecord *job, Wish *least, Wish *most)
{
    if (options_text(options, "hetjob"))
        return;
    parse_range(options_text(options, "nodes"), '-', &least->nodes, &most->nodes);
    reckon_cpus(options, job, least, most);
    least->memory_bytes = most->memory_bytes = reckon_memory(options, job);
    least->gpus = most->gpus = reckon_gpus(options, job);
    if (options_text(options, "exclusive"))
        most->memory_bytes = most->gpus = G_MAXINT64;
    gint64 time_us = parse_time_us(options_text(options, "time"));
    gint64 shortest_us = parse_time_us(options_text(options, "time-min"));
    if (time_us == UNKNOWN)
        return;
    least->time_limit_us = shortest_us != UNKNOWN ? shortest_us : time_us;
    most->time_limit_us = known_product(divide_up(time_us, MINUTE_US), MINUTE_US);
}

/* Returns how many CPUs the options give at least. */
static gint64 spell_cpus(const Spelling *spelling)
{
    Options *options = spelling->options;
    gint64 nodes = spelling->nodes, cpus = spelling->cpus, had_nodes = MAX(1, spelling->job->node_count);
    if (options_text(options, "cpus-per-gpu") && spelling->gpus > 0) {
        spell(spelling, "--cpus-per-gpu=" COUNT, divide_up(cpus, spelling->gpus));
        return cpus;
    }
    gint64 had_tasks = MAX(1, count_tasks(options, had_nodes));
    gint64 had_each = count_of(options, "cpus-per-task");
    gboolean one_each = had_tasks > had_nodes && had_each <= 1;
    gint64 tasks = one_each ? cpus : CLAMP(had_tasks / had_nodes, 1, divide_up(cpus, nodes)) * nodes;
    if (options_text(options, "ntasks-per-node")) {
        spell(spelling, "--ntasks-per-node=" COUNT, divide_up(tasks, nodes));
        tasks = divide_up(tasks, nodes) * nodes;
    }
    if (options_text(options, "ntasks") ? tasks != had_tasks : !options_text(options, "submitted"))
        spell(spelling, "--ntasks=" COUNT, tasks);
    if (!one_each)
        spell(spelling, "--cpus-per-task=" COUNT, divide_up(cpus, tasks));
    return divide_up(cpus, tasks) * tasks;
}

/* sbatch refuses a second form of it, even on the submit line. */
static void spell_memory_option(const Spelling *spelling, gint64 cpus)
{
    gint64 gpus = spelling->gpus;
    gboolean by_cpu = options_text(spelling->options, "mem-per-cpu") != NULL;
    gboolean by_gpu = options_text(spelling->options, "mem-per-gpu") && gpus > 0;
    g_autofree char *size = spell_memory(spelling, by_cpu ? cpus : by_gpu ? gpus : spelling->nodes, "M", "G");
    spell(spelling, "--mem%s=%s", by_cpu ? "-per-cpu" : by_gpu ? "-per-gpu" : "", size);
}

/* Keeps the rest of the option, such as a GPU's type, where its value ends with the one count of GPUs. */
static void spell_gpus(const Spelling *spelling)
{
    Options *options = spelling->options;
    const char *name = options_text(options, "gpus")            ? "gpus"
                       : options_text(options, "gpus-per-node") ? "gpus-per-node"
                                                                : "gres";
    gboolean is_gres = g_str_equal(name, "gres");
    gint64 count = divide_up(spelling->wish->gpus, g_str_equal(name, "gpus") ? 1 : spelling->nodes);
    const char *before = options_text(options, name), *colon = before ? strrchr(before, ':') : NULL;
    if (count == 0 && is_gres)
        spell(spelling, "--gres=none");
    else if (count > 0 && colon && parse_count(colon + 1) != UNKNOWN && !strchr(before, ',') &&
             (!is_gres || g_str_has_prefix(before, "gpu:")))
        spell(spelling, "--%s=%.*s:" COUNT, name, (int)(colon - before), before, count);
    else
        spell(spelling, "--%s=%s" COUNT, name, is_gres ? "gpu:" : "", count);
}

static void spell_wish(const Spelling *spelling)
{
    const Wish *wish = spelling->wish;
    if (wish->nodes != UNKNOWN)
        spell(spelling, "--nodes=" COUNT, spelling->nodes);
    gint64 cpus = wish->cpus != UNKNOWN ? spell_cpus(spelling) : spelling->cpus;
    if (wish->memory_bytes != UNKNOWN)
        spell_memory_option(spelling, cpus);
    if (wish->gpus != UNKNOWN)
        spell_gpus(spelling);
    if (wish->time_limit_us != UNKNOWN) {
        g_autofree char *hours = spell_hours(spelling);
        spell(spelling, "--time=%s:00", hours);
    }
}

static const char *const variables[] = {"!SLURM_MPI_TYPE",   "!SLURM_HINT", "!SLURM_EXACT", "!SLURM_OVERLAP",
                                        "!SLURM_EXPORT_ENV", "SLURM_*",     "SLURMD_*",     "SRUN_DEBUG",
                                        "ENVIRONMENT",       NULL};

const Dialect slurm_dialect = {
    "slurm",
    " ",
    spell_wish,
    "#SBATCH",
    .ignores = {[SLIP_LATE] = TRUE, [SLIP_INDENTED] = TRUE},
    .read = read_words,
    .read_environment = read_environment,
    .reckon = reckon,
    .variables = variables,
    .tasks_variable = "SLURM_NTASKS",
};
