/* The software that one job ran, named by the rules, and how it was built. */
#include "api/software.h"

#include "api/document.h"
#include "record/program.h"

/* One version of one software, over all its executables. */
typedef struct {
    SoftwareName name;
    gint64 cpu_us;
    gint64 runs;
} Named;

static void named_clear(void *named)
{
    software_name_clear(&((Named *)named)->name);
}

static void put_packages(json_t *object, GBytes *packages)
{
    json_t *array = json_put_array(object, "packages");
    for (PackageName package = {0}; package_next(packages, &package);) {
        json_t *entry = json_add_object(array);
        json_put_text(entry, "language", *package.language ? package.language : NULL);
        json_put_text(entry, "name", *package.name ? package.name : NULL);
        json_put_text(entry, "version", *package.version ? package.version : NULL);
    }
}

static void put_name(json_t *object, const SoftwareName *name)
{
    json_put_text(object, "software", name->software);
    json_put_text(object, "version", name->version);
    document_put_boolean(object, "user_compiled", name->user_compiled);
}

static void put_executable(json_t *object, const Program *program, const SoftwareName *name)
{
    const ExecutableRecord *totals = program->totals;
    json_put_text(object, "path", totals->path);
    json_put_number(object, "runs", totals->runs);
    json_put_number(object, "failures", totals->failures);
    document_put_usage(object, &totals->usage, totals->peak_memory_bytes);
    put_name(object, name);
    json_put_list(object, "build_ids", program->uses->build_ids);
    json_put_list(object, "libraries", program->uses->libraries);
    json_put_list(object, "modules", program->uses->modules);
    json_put_list(object, "environments", program->uses->environments);
    json_put_list(object, "scripts", program->uses->scripts);
    json_put_list(object, "containers", program->uses->containers);
    put_packages(object, program->packages);
}

/* May take the name's content. */
static void add_to_software(GArray *software, SoftwareName *name, const ExecutableRecord *totals)
{
    for (guint i = 0; i < software->len; i++) {
        Named *named = &g_array_index(software, Named, i);
        if (g_str_equal(named->name.software, name->software) &&
            g_strcmp0(named->name.version, name->version) == 0 &&
            named->name.user_compiled == name->user_compiled) {
            named->cpu_us = known_sum(named->cpu_us, totals->usage.cpu_us);
            named->runs = known_sum(named->runs, totals->runs);
            return;
        }
    }
    g_array_append_vals(software, &(Named){*name, totals->usage.cpu_us, totals->runs}, 1);
    *name = (SoftwareName){0};
}

static int heaviest_first(const void *first, const void *second)
{
    const Named *a = first, *b = second;
    return (a->cpu_us < b->cpu_us) - (a->cpu_us > b->cpu_us);
}

static void put_software(json_t *array, GArray *software)
{
    g_array_sort(software, heaviest_first);
    for (guint i = 0; i < software->len; i++) {
        const Named *named = &g_array_index(software, Named, i);
        json_t *object = json_add_object(array);
        put_name(object, &named->name);
        json_put_number(object, "runs", named->runs);
        document_put_seconds(object, "cpu_seconds", named->cpu_us);
    }
}

void software_put(json_t *document, const Rules *rules, const Job *job)
{
    json_t *summary = json_put_array(document, "software");
    json_t *executables = json_put_array(document, "executables");
    g_autoptr(GArray) software = g_array_new(FALSE, FALSE, sizeof(Named));
    g_array_set_clear_func(software, named_clear);
    g_autoptr(GPtrArray) programs = job_programs(job);
    for (guint i = 0; i < programs->len; i++) {
        const Program *program = programs->pdata[i];
        const UsesRecord *uses = program->uses;
        SoftwareClue clue = {uses->path, uses->system_package, uses->system_version, job->state->user,
                             job->state->account};
        g_auto(SoftwareName) name = {0};
        if (clue.path)
            rules_identify(rules, &clue, &name);
        put_executable(json_add_object(executables), program, &name);
        if (name.software && !name.ignored)
            add_to_software(software, &name, program->totals);
    }
    put_software(summary, software);

    g_autoptr(GBytes) modules = records_unite(job->uses, offsetof(UsesRecord, modules));
    g_autoptr(GBytes) packages = program_packages(job->packages);
    json_put_list(document, "modules", modules);
    put_packages(document, packages);
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Job) job = request_load_job(request, JOB_PART_TOTALS | JOB_PART_SOFTWARE, error);
    if (!job)
        return NULL;
    json_t *document = json_object();
    document_put_identity(document, job);
    software_put(document, request->rules, job);
    json_t *links = json_put_array(document, "links");
    for (guint i = 0; i < job->links->len; i++)
        json_array_append_new(links, document_link(job->links->pdata[i]));
    return document;
}

static const char *const parameters[] = {JOB_PARAMETERS, NULL};

const Question question_software = {"software", parameters, answer, RULES_ALWAYS};
