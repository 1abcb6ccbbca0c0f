/* Variables as they were submitted, and then as the programs that matter saw them. */
#include <fnmatch.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "insight/diff/comparison.h"
#include "scheduler/dialect.h"

#define MAIN_CPU_SHARE 0.1

enum {
    MOST_PROGRAMS = 8,
    MOST_ITEMS_NAMED = 3,
};

/* clang-format off */
static const char *const incidental[] = {
    /* the shell, the terminal and the session */
    "_", "PWD", "OLDPWD", "SHLVL", "RANDOM", "HOST", "HOSTNAME", "COLUMNS", "LINES", "PS1", "TERM*", "COLORTERM",
    "LS_COLORS", "DISPLAY", "WINDOW*", "XAUTHORITY", "SSH_*", "XDG_SESSION_*", "XDG_RUNTIME_DIR", "DBUS_*",
    "TMUX*", "STY", "KRB5CCNAME", "GPG_TTY", "VSCODE_*", "ITERM_*", "LC_TERMINAL*", "SESSION_MANAGER", "MOTD_SHOWN",
    "INVOCATION_ID", "JOURNAL_STREAM", "MAKEFLAGS", "MFLAGS", "MAKELEVEL",
    "*_PID", "*_PPID", "*_PORT", "*JOB_ID", "*JOBID",
    /* what launchers tell each rank */
    "PMI_*", "PMIX_*", "OMPI_COMM_WORLD_*", "OMPI_MCA_orte_*", "OMPI_MCA_ess*", "OMPI_MCA_initial_wdir",
    "OMPI_FILE_LOCATION", "OMPI_APP_CTX_*", "OMPI_FIRST_RANKS", "OMPI_NUM_APP_CTX", "OMPI_UNIVERSE_SIZE", "OMPI_ARGV",
    "PRTE_*", "HYDI_*", "HYDRA_*", "I_MPI_INFO_*", "MPI_LOCAL*", "PALS_*", "SLINGSHOT_*", "TORCHELASTIC_*", "RANK",
    "*_RANK", "MASTER_ADDR", "*_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
    /* what module systems and environments keep for themselves */
    "LOADEDMODULES*", "_LMFILES_*", "_ModuleTable*", "__LMOD_*", "LMOD_FAMILY_*", "__MODULES_*", "MODULES_LM*",
    "*_modshare", "__Init_Default_Modules", "CONDA_SHLVL", "CONDA_PREFIX_*", "CONDA_PROMPT_MODIFIER",
    "CONDA_DEFAULT_ENV", "VIRTUAL_ENV_PROMPT", "_OLD_VIRTUAL_*", "XALT_RUN_UUID", "XALT_DATE_TIME",
    "XALT_RANDOM_NUMBER", "JOBTRAIL_*",
};
/* clang-format on */

static gboolean is_incidental(const Comparison *comparison, const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(incidental); i++) {
        if (fnmatch(incidental[i], name, 0) == 0)
            return TRUE;
    }
    return dialect_sets_variable(comparison->before.job->state, name) ||
           dialect_sets_variable(comparison->after.job->state, name);
}

/* As with getenv, the first of a name holds. */
static void read_variables(GHashTable *values, GHashTable *names, GBytes *environment)
{
    for (const char *item = NULL; (item = list_next(environment, item));) {
        const char *equals = strchr(item, '=');
        g_autofree char *name = equals ? g_strndup(item, equals - item) : NULL;
        if (!name || g_hash_table_contains(values, name))
            continue;
        g_hash_table_insert(values, g_strdup(name), (void *)(equals + 1));
        g_hash_table_add(names, g_steal_pointer(&name));
    }
}

/* As EBVERSIONFFTW and TACC_FFTW_VER do, and VERBOSE and SOLVER do not. */
static gboolean names_a_version(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    return strstr(upper, "VERSION") || strstr(upper, "_VER_") || g_str_has_suffix(upper, "_VER");
}

/* A module's variables hold its directories or its version. */
static gboolean follows_from_module(const Side *side, const char *name, const char *item)
{
    if (side_has_from_module(side, item))
        return TRUE;
    gboolean is_version = names_a_version(name);
    for (guint i = 0; is_version && i < side->modules->len; i++) {
        const char *slash = strrchr(side->modules->pdata[i], '/');
        if (slash && g_str_has_prefix(slash + 1, item))
            return TRUE;
    }
    return FALSE;
}

/* The items of a value such as PATH's, but for repeats and for those that a module explains. */
static GPtrArray *read_items(const Side *side, const char *name, const char *value)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean is_list = value && strchr(value, '/') && !strstr(value, "://");
    g_auto(GStrv) parts = g_strsplit(value ? value : "", ":", is_list ? -1 : 1);
    for (char **part = parts; *part; part++) {
        if (**part && g_hash_table_add(seen, *part) && !follows_from_module(side, name, *part))
            g_ptr_array_add(items, g_strdup(*part));
    }
    return items;
}

static gboolean are_alike(const Comparison *comparison, const GPtrArray *before, const GPtrArray *after)
{
    gboolean alike = before->len == after->len;
    for (guint i = 0; alike && i < before->len; i++)
        alike = comparison_is_alike(comparison, before->pdata[i], after->pdata[i]);
    return alike;
}

typedef struct {
    const char *texts[CHANGE_CHANGED];
    guint counts[CHANGE_CHANGED];
} ItemChanges;

static void take_item(Comparison *comparison, const char *before, const char *after, void *context)
{
    ItemChanges *changes = context;
    Change change = change_between(before, after);
    if (change != CHANGE_CHANGED && ++changes->counts[change] <= MOST_ITEMS_NAMED)
        changes->texts[change] =
            comparison_join(comparison, changes->texts[change], ", ", before ? before : after);
}

static const char *describe_items(Comparison *comparison, const GPtrArray *before, const GPtrArray *after)
{
    g_autoptr(GHashTable) a = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) b = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < before->len; i++)
        g_hash_table_add(a, before->pdata[i]);
    for (guint i = 0; i < after->len; i++)
        g_hash_table_add(b, after->pdata[i]);
    ItemChanges changes = {0};
    comparison_pair(comparison, a, b, NULL, take_item, &changes);
    const char *text = NULL;
    for (Change change = CHANGE_ADDED; change < CHANGE_CHANGED; change++) {
        if (changes.counts[change] == 0)
            continue;
        text = comparison_join(comparison, text, "; ", change == CHANGE_ADDED ? "gains" : "loses");
        text = comparison_join(comparison, text, " ", changes.texts[change]);
        if (changes.counts[change] > MOST_ITEMS_NAMED)
            text = comparison_printf(comparison, "%s and %u more", text,
                                     changes.counts[change] - MOST_ITEMS_NAMED);
    }
    return text ? text : "in another order";
}

static gboolean is_cpu_count(const Side *side, const char *value)
{
    gint64 count;
    return value && text_to_integer(value, &count) && count == side->job->state->cpus;
}

/* Returns whether it differs. */
static gboolean compare_variable(Comparison *comparison, const char *name, const char *a, const char *b,
                                 const char *where)
{
    if (g_strcmp0(a, b) == 0 || is_incidental(comparison, name) || comparison_is_alike(comparison, a, b) ||
        (is_cpu_count(&comparison->before, a) && is_cpu_count(&comparison->after, b)))
        return FALSE;
    g_autoptr(GPtrArray) before = read_items(&comparison->before, name, a);
    g_autoptr(GPtrArray) after = read_items(&comparison->after, name, b);
    if (((a && *a) || (b && *b)) && are_alike(comparison, before, after))
        return FALSE;
    const char *detail = where;
    if (a && b && MAX(before->len, after->len) > 1)
        detail = comparison_join(comparison, where, ", ", describe_items(comparison, before, after));
    comparison_add(comparison, SECTION_ENVIRONMENT, change_between(a, b), name, a, b, detail);
    return TRUE;
}

/* `told` has the variables that are already named. */
static void compare_lists(Comparison *comparison, GBytes *before, GBytes *after, const char *where,
                          GHashTable *told)
{
    g_autoptr(GHashTable) a = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) b = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    read_variables(a, all, before);
    read_variables(b, all, after);
    g_autoptr(GPtrArray) names = sorted_keys(all);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (!g_hash_table_contains(told, name) &&
            compare_variable(comparison, name, g_hash_table_lookup(a, name), g_hash_table_lookup(b, name),
                             where))
            g_hash_table_add(told, g_strdup(name));
    }
}

/* That of the program's first run, or for NULL that of the first process to start a step. */
static GBytes *find_environment(const Side *side, const Program *program)
{
    for (guint i = 0; i < side->job->environments->len; i++) {
        const EnvironmentRecord *record = side->job->environments->pdata[i];
        if (record->environment && (program ? g_strcmp0(record->executable, program->totals->path) == 0
                                            : record->starts_step == TRUE))
            return record->environment;
    }
    return NULL;
}

/* The system's small tools run in many places, and which of those comes first is chance. */
static gboolean matters(const Side *side, const Program *program)
{
    gint64 cpu_us = program->totals->usage.cpu_us;
    return !program->uses->system_package || list_next(program->packages, NULL) ||
           (cpu_us > 0 && (double)cpu_us >= MAIN_CPU_SHARE * (double)side->job->usage.cpu_us);
}

static int heaviest_first(const void *first, const void *second)
{
    gint64 a = ((const ProgramPair *)first)->before->totals->usage.cpu_us;
    gint64 b = ((const ProgramPair *)second)->before->totals->usage.cpu_us;
    return (a < b) - (a > b);
}

static void compare_programs(Comparison *comparison, GHashTable *told)
{
    g_array_sort(comparison->program_pairs, heaviest_first);
    for (guint i = 0, compared = 0; i < comparison->program_pairs->len && compared < MOST_PROGRAMS; i++) {
        const ProgramPair *pair = &g_array_index(comparison->program_pairs, ProgramPair, i);
        GBytes *before = find_environment(&comparison->before, pair->before);
        GBytes *after = find_environment(&comparison->after, pair->after);
        if (!before || !after ||
            (!matters(&comparison->before, pair->before) && !matters(&comparison->after, pair->after)))
            continue;
        g_autofree char *name = g_path_get_basename(pair->after->totals->path);
        compare_lists(comparison, before, after, comparison_join(comparison, "in", " ", name), told);
        compared++;
    }
}

void compare_environment(Comparison *comparison)
{
    const SubmissionRecord *a = comparison->before.job->submission, *b = comparison->after.job->submission;
    GBytes *submitted[] = {a ? a->environment : NULL, b ? b->environment : NULL};
    GBytes *started[] = {find_environment(&comparison->before, NULL),
                         find_environment(&comparison->after, NULL)};
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (submitted[0] && submitted[1])
        compare_lists(comparison, submitted[0], submitted[1], NULL, told);
    if (comparison_knows(comparison, SECTION_ENVIRONMENT, started[0] != NULL, started[1] != NULL,
                         "environment from its run"))
        compare_lists(comparison, started[0], started[1], NULL, told);
    compare_programs(comparison, told);
}
