#include "capture/lineages.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/cgroup_tree.h"
#include "capture/proc_reader.h"

/* After a longer pause, a pid may be another process's. */
static const gint64 longest_pause_us = 5 * SECOND_US;

typedef struct {
    Kin kin;
    const LauncherRule *parent_of; /* set if it may start launchers */
    gboolean may_change;           /* by an exec */
    gboolean is_agents;            /* a reader of a job's files has that job's user and groups */
    guint search;                  /* the last that listed it */
} Known;

typedef struct {
    GroupId group;
    LineageMarks marks; /* its `directory` is not kept */
} Lineage;

struct Lineages {
    CaptureSettings settings;
    GHashTable *lineages; /* GroupId to Lineage */
    GHashTable *known;    /* pid to Known, for every process */
    guint search;
    gint64 searched_us;
};

Lineages *lineages_new(const CaptureSettings *settings)
{
    if (!settings->launchers)
        return NULL;
    Lineages *lineages = g_new(Lineages, 1);
    *lineages = (Lineages){*settings, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                           g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return lineages;
}

void lineages_free(Lineages *lineages)
{
    g_hash_table_unref(lineages->lineages);
    g_hash_table_unref(lineages->known);
    g_free(lineages);
}

gboolean lineages_has(const Lineages *lineages, GroupId group)
{
    return g_hash_table_contains(lineages->lineages, &group);
}

static gboolean has_name(const char *executable, const char *name)
{
    const char *slash = strrchr(executable, '/');
    return slash && g_str_equal(slash + 1, name);
}

static const LauncherRule *find_rule(const Lineages *lineages, const char *executable, gboolean as_parent)
{
    for (const LauncherRule *const *rule = lineages->settings.launchers; executable && *rule; rule++) {
        if (has_name(executable, as_parent ? (*rule)->parent : (*rule)->program))
            return *rule;
    }
    return NULL;
}

gboolean lineages_add(Lineages *lineages, ProcessId launcher, const Program *program)
{
    const CaptureListener *listener = &lineages->settings.listener;
    GroupId group = lineage_group(launcher);
    if (lineages_has(lineages, group))
        return TRUE;
    Launcher told = {find_rule(lineages, program->executable, FALSE),
                     process_id_pid(launcher),
                     process_id_start_us(launcher),
                     program->executable,
                     program->directory,
                     program->arguments};
    if (!told.rule || !listener->launcher_added(listener->context, group, &told))
        return FALSE;
    Lineage *lineage = g_new(Lineage, 1);
    *lineage = (Lineage){group, {UNKNOWN, UNKNOWN}};
    g_hash_table_insert(lineages->lineages, &lineage->group, lineage);
    return TRUE;
}

void lineages_end(Lineages *lineages, GroupId group)
{
    if (g_hash_table_remove(lineages->lineages, &group))
        lineages->settings.listener.launcher_ended(lineages->settings.listener.context, group);
}

static Known *find_known(const Lineages *lineages, int pid)
{
    return g_hash_table_lookup(lineages->known, GINT_TO_POINTER(pid));
}

static gboolean is_kin(const Lineages *lineages, const Known *known)
{
    return known && known->kin.group && lineages_has(lineages, known->kin.group);
}

/* A launcher outlives a daemon that is restarted, and is then the first process's child. */
static gboolean is_launcher(const Lineages *lineages, const Pedigree *pedigree, const Known *parent)
{
    const LauncherRule *rule = find_rule(lineages, pedigree->executable, FALSE);
    return rule && !pedigree->forked && (pedigree->parent_pid == 1 || (parent && parent->parent_of == rule));
}

static gboolean try_launcher(Lineages *lineages, ProcessId process)
{
    g_autoptr(Description) description = proc_describe(process);
    return description && lineages_add(lineages, process, &description->program);
}

/* The scheduler gives the group to later jobs, while a process of an earlier one may still have it. */
static GroupId find_by_gid(const Lineages *lineages, const Pedigree *pedigree)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, lineages->lineages);
    for (const Lineage *lineage; g_hash_table_iter_next(&all, NULL, (void **)&lineage);) {
        if (lineage->marks.uid != pedigree->identity.uid ||
            pedigree->process < lineage_launcher(lineage->group))
            continue;
        for (guint i = 0; i < pedigree->identity.group_count; i++) {
            if (pedigree->identity.groups[i] == lineage->marks.gid)
                return lineage->group;
        }
    }
    return 0;
}

static Kin judge(Lineages *lineages, const Pedigree *pedigree, const Known *parent)
{
    const CaptureListener *listener = &lineages->settings.listener;
    ProcessId process = pedigree->process;
    if (is_kin(lineages, parent))
        return (Kin){process, parent->kin.group,
                     pedigree->forked && parent->kin.role != KIN_JOB ? KIN_HELPER : KIN_JOB};
    GroupId group = listener->lineage_of(listener->context, process);
    if (!group)
        group = find_by_gid(lineages, pedigree);
    if (group)
        return (Kin){process, group, KIN_JOB};
    if (is_launcher(lineages, pedigree, parent) && try_launcher(lineages, process))
        return (Kin){process, lineage_group(process), KIN_LAUNCHER};
    return (Kin){process};
}

/* A process whose parent was not listed came in the middle of the listing, and gets another look. */
static void take_pedigree(Lineages *lineages, const Pedigree *pedigree)
{
    Known *known = find_known(lineages, process_id_pid(pedigree->process));
    const Known *parent = find_known(lineages, pedigree->parent_pid);
    known->is_agents = process_id_pid(pedigree->process) == getpid() || (parent && parent->is_agents);
    if (known->is_agents)
        known->kin = (Kin){pedigree->process};
    else if (known->kin.process != pedigree->process || !is_kin(lineages, known))
        known->kin = judge(lineages, pedigree, parent);
    else if (known->kin.role == KIN_HELPER && !pedigree->forked)
        known->kin.role = KIN_JOB;
    known->parent_of = find_rule(lineages, pedigree->executable, TRUE);
    gboolean unsettled = parent ? parent->parent_of || !parent->kin.process : pedigree->parent_pid != 0;
    gboolean is_young = clock_boot_us() - process_id_start_us(pedigree->process) < longest_pause_us;
    gboolean may_become_parent = pedigree->executable && is_young;
    known->may_change = known->kin.role == KIN_HELPER || (!known->kin.group && may_become_parent) ||
                        (!known->kin.group && unsettled && !find_rule(lineages, pedigree->executable, FALSE));
}

static gint oldest_first(gconstpointer a, gconstpointer b)
{
    ProcessId first = (*(Pedigree *const *)a)->process, second = (*(Pedigree *const *)b)->process;
    return (first > second) - (first < second);
}

/* Judges the processes that are new or may have changed, and those since `doubted` that are in no group. */
static void examine(Lineages *lineages, ProcessId doubted, gboolean all)
{
    g_autoptr(GPtrArray) pedigrees = g_ptr_array_new_with_free_func((GDestroyNotify)pedigree_free);
    GHashTableIter table;
    g_hash_table_iter_init(&table, lineages->known);
    void *pid;
    for (const Known *known; g_hash_table_iter_next(&table, &pid, (void **)&known);) {
        gboolean is_due = all || !known->kin.process || known->may_change ||
                          (!known->kin.group && known->kin.process >= doubted);
        Pedigree *pedigree = NULL;
        if (is_due && proc_read_pedigree(GPOINTER_TO_INT(pid), &pedigree) == PROC_READ)
            g_ptr_array_add(pedigrees, pedigree);
    }
    g_ptr_array_sort(pedigrees, oldest_first);
    for (guint i = 0; i < pedigrees->len; i++)
        take_pedigree(lineages, pedigrees->pdata[i]);
}

static gboolean was_not_listed(G_GNUC_UNUSED void *pid, void *known, void *lineages)
{
    return ((const Known *)known)->search != ((const Lineages *)lineages)->search;
}

static void list_processes(Lineages *lineages)
{
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    if (!listing)
        return;
    lineages->search++;
    for (const char *name; (name = g_dir_read_name(listing));) {
        int pid = (int)g_ascii_strtoll(name, NULL, 10);
        if (pid <= 0)
            continue;
        if (!find_known(lineages, pid))
            g_hash_table_insert(lineages->known, GINT_TO_POINTER(pid), g_new0(Known, 1));
        find_known(lineages, pid)->search = lineages->search;
    }
    g_hash_table_foreach_remove(lineages->known, was_not_listed, lineages);
}

/* Returns whether it has found any. */
static gboolean claim_cgroup(const Lineages *lineages, GroupId group, const char *directory)
{
    g_autoptr(GArray) pids = cgroup_list_pids(directory, TRUE);
    gboolean found = FALSE;
    for (guint i = 0; i < pids->len; i++) {
        Known *known = find_known(lineages, g_array_index(pids, int, i));
        if (!known || known->kin.group || known->kin.process < lineage_launcher(group))
            continue;
        known->kin = (Kin){known->kin.process, group, KIN_JOB};
        found = TRUE;
    }
    return found;
}

/* Returns the first process that new marks may concern, or G_MAXUINT64. */
static ProcessId renew_marks(Lineages *lineages)
{
    const CaptureListener *listener = &lineages->settings.listener;
    ProcessId doubted = G_MAXUINT64;
    GHashTableIter all;
    g_hash_table_iter_init(&all, lineages->lineages);
    for (Lineage *lineage; g_hash_table_iter_next(&all, NULL, (void **)&lineage);) {
        LineageMarks marks = listener->lineage_marks(listener->context, lineage->group);
        gboolean claimed = marks.directory && claim_cgroup(lineages, lineage->group, marks.directory);
        if (claimed || marks.gid != lineage->marks.gid || marks.uid != lineage->marks.uid)
            doubted = MIN(doubted, lineage_launcher(lineage->group));
        lineage->marks = (LineageMarks){marks.uid, marks.gid};
    }
    return doubted;
}

void lineages_search(Lineages *lineages)
{
    gint64 now_us = clock_boot_us();
    list_processes(lineages);
    examine(lineages, G_MAXUINT64, now_us - lineages->searched_us > longest_pause_us);
    ProcessId doubted = renew_marks(lineages);
    if (doubted != G_MAXUINT64)
        examine(lineages, doubted, FALSE);
    lineages->searched_us = now_us;
}

GArray *lineages_list(const Lineages *lineages)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Kin));
    GHashTableIter table;
    g_hash_table_iter_init(&table, lineages->known);
    for (const Known *known; g_hash_table_iter_next(&table, NULL, (void **)&known);) {
        if (is_kin(lineages, known))
            g_array_append_vals(list, &known->kin, 1);
    }
    return list;
}

GArray *lineages_find_exited(const Lineages *lineages)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(GroupId));
    GHashTableIter all;
    g_hash_table_iter_init(&all, lineages->lineages);
    for (const GroupId *group; g_hash_table_iter_next(&all, (void **)&group, NULL);) {
        g_autoptr(Pedigree) pedigree = NULL;
        ProcResult result = proc_read_pedigree(process_id_pid(lineage_launcher(*group)), &pedigree);
        if (result == PROC_ABSENT ||
            (result == PROC_READ && (pedigree->process != lineage_launcher(*group) || pedigree->has_exited)))
            g_array_append_vals(groups, group, 1);
    }
    return groups;
}
