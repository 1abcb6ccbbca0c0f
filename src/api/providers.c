#include "api/providers.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "insight/module_tree.h"
#include "record/program.h"

#define LOOKBACK_US (180 * DAY_US)

enum {
    MOST_JOBS = 5
};

typedef struct {
    Labeller labeller;
    const Rules *rules;
    const Job *job;
    const char *name;
    char *advice;
    gboolean is_cure; /* it names a module or an environment, and not only a path */
} Search;

static gboolean is_named(const char *path, const char *name)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash && g_str_equal(slash + 1, name);
}

/* Paths have their links resolved, so libz.so.1 is there as libz.so.1.2. */
static const char *find_library(GBytes *libraries, const char *name)
{
    for (const char *path = NULL; (path = list_next(libraries, path));) {
        const char *slash = strrchr(path, '/');
        if (slash && g_str_has_prefix(slash + 1, name) && strchr(".", slash[1 + strlen(name)]))
            return path;
    }
    return NULL;
}

/* A package is imported as scikit_image or numpy.linalg, and installed as Scikit-Image or numpy. */
static gboolean is_package(const char *installed, const char *imported)
{
    g_autofree char *a = g_strdelimit(g_ascii_strdown(installed ? installed : "", -1), "-", '_');
    g_autofree char *b = g_ascii_strdown(imported, -1);
    return *a && g_str_has_prefix(b, a) && strchr(".", b[strlen(a)]);
}

static void label(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    const char *name = ((const Search *)labeller)->name;
    gboolean found = labeller->topic == TOPIC_PROGRAMS && is_named(use->path, name);
    found |= labeller->topic == TOPIC_LIBRARIES && find_library(use->items, name);
    for (PackageName package = {0};
         !found && labeller->topic == TOPIC_PACKAGES && package_next(use->items, &package);)
        found = is_package(package.name, name);
    if (found)
        g_ptr_array_add(labels, list_new("", 1));
}

static void take_path(Search *search, const Job *earlier, const UsesRecord *uses, const char *path)
{
    const char *module = search->rules ? rules_module_of(search->rules, path) : NULL, *environment = NULL;
    for (const char *loaded = NULL; !module && (loaded = list_next(uses->modules, loaded));)
        module = module_tree_has(loaded, path) ? loaded : NULL;
    for (const char *directory = NULL; (directory = list_next(uses->environments, directory));)
        environment = *directory && g_str_has_prefix(path, directory) ? directory : environment;
    if (search->is_cure || (search->advice && !module && !environment))
        return;
    const char *id = earlier->state->alias ? earlier->state->alias : earlier->state->head.job;
    g_free(search->advice);
    search->is_cure = module || environment;
    if (module)
        search->advice = g_strdup_printf(
            "Job %s had it from the module %s, so add `module load %s` to the script.", id, module, module);
    else if (environment)
        search->advice = g_strdup_printf(
            "Job %s had it from the environment %s, so activate that in the script.", id, environment);
    else
        search->advice = g_strdup_printf("Job %s found it at %s.", id, path);
}

static const char *find_path(const Search *search, const Job *earlier, const UsesRecord *uses)
{
    if (search->labeller.topic == TOPIC_PROGRAMS)
        return is_named(uses->path, search->name) ? uses->path : NULL;
    if (search->labeller.topic == TOPIC_LIBRARIES)
        return find_library(uses->libraries, search->name);
    for (guint i = 0; i < earlier->packages->len; i++) {
        const PackageRecord *package = earlier->packages->pdata[i];
        if (g_strcmp0(package->executable, uses->path) == 0 && is_package(package->name, search->name))
            return package->path;
    }
    return NULL;
}

static gboolean visit(void *context, const Job *earlier, G_GNUC_UNUSED GError **error)
{
    Search *search = context;
    if (g_strcmp0(earlier->state->head.job, search->job->state->head.job) == 0)
        return TRUE;
    for (guint i = 0; !search->is_cure && i < earlier->uses->len; i++) {
        const char *path = find_path(search, earlier, earlier->uses->pdata[i]);
        if (path)
            take_path(search, earlier, earlier->uses->pdata[i], path);
    }
    return TRUE;
}

static gboolean look_up(const Request *request, Search *search, gint64 uid, GError **error)
{
    const JobStateRecord *state = search->job->state;
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = state->head.cluster;
    filter.uid = uid;
    filter.until_us = state->ended_us > 0 ? state->ended_us : g_get_real_time();
    filter.since_us = filter.until_us - LOOKBACK_US;
    filter.limit = MOST_JOBS;
    filter.used[search->labeller.topic] = &search->labeller;
    return store_visit_jobs(request->store, request->viewer, &filter, JOB_PART_SOFTWARE, visit, search,
                            error);
}

static Topic topic_of(const Finding *finding)
{
    if (finding->code == CODE_MISSING_LIBRARY)
        return TOPIC_LIBRARIES;
    if (finding->code == CODE_MISSING_PACKAGE)
        return TOPIC_PACKAGES;
    return finding->code == CODE_COMMAND_NOT_FOUND || finding->code == CODE_BAD_INTERPRETER ? TOPIC_PROGRAMS
                                                                                            : TOPIC_COUNT;
}

gboolean providers_advise(const Request *request, const Job *job, ProviderSearch among, Findings *findings,
                          GError **error)
{
    for (guint i = 0; among != AMONG_NO_JOBS && i < findings->len; i++) {
        Finding *finding = findings->pdata[i];
        if (topic_of(finding) == TOPIC_COUNT || !finding->subject || !*finding->subject ||
            strchr(finding->subject, '/'))
            continue;
        Search search = {{topic_of(finding), FALSE, label}, request->rules, job, finding->subject};
        gboolean looked = job->state->uid == UNKNOWN || look_up(request, &search, job->state->uid, error);
        if (looked && !search.is_cure && among == AMONG_ALL_JOBS)
            looked = look_up(request, &search, UNKNOWN, error);
        g_autofree char *found = search.advice;
        if (!looked)
            return FALSE;
        if (found) {
            g_autofree char *general = finding->advice;
            finding->advice = search.is_cure ? g_steal_pointer(&found) : g_strjoin(" ", found, general, NULL);
        }
    }
    return TRUE;
}
