#include "software/survey.h"

#include "base/list.h"
#include "software/packages.h"
#include "software/uses.h"

enum {
    MOST_PACKAGES = 4096,
    MOST_LINKS = 2000,
    MOST_WATCHES = 8,
    MOST_FAILED_EXECS = 32,
};

#define VIRTUAL_ENVIRONMENT_FILE "/pyvenv.cfg"

/* The same path can be another package for another user or namespace. */
typedef struct {
    gint64 uid;
    guint32 mount_namespace;
    guint image; /* a hash, since a namespace's number is used again */
    PackageWatch *packages;
} Watch;

struct Surveyed {
    Survey *survey;
    char *path;
    Uses *uses;
    gboolean runs_scripts;

    FileStamp stamp, asked_stamp; /* of its latest run, and of the file that was last inspected */
    gboolean asked;
    GBytes *environment; /* of its latest run whose environment came, but only for a linker */
    GArray *watches;     /* Watch */
};

struct Survey {
    Runners *runners;
    Inquiry *inquiry;
    GPtrArray *executables;
    UsesPool *pool;
    GHashTable *packages; /* the keys of those that have been queued */
    RecordBatch *queued;
    RecordBatch *failed_execs; /* that were asked about */
    gint64 links;
    SurveyGaps gaps;
    int expected;
};

const char *const *survey_endings(void)
{
    static GPtrArray *endings;
    if (!endings) {
        endings = g_ptr_array_new();
        g_ptr_array_add(endings, "venv.cfg");
        for (const char *const *ending = package_endings; *ending; ending++)
            g_ptr_array_add(endings, (void *)*ending);
        g_ptr_array_add(endings, NULL);
    }
    return (const char *const *)endings->pdata;
}

/* A reader runs as the user, so nothing that it says about whose record this is counts. */
static void *queue_copy(Survey *survey, const void *record)
{
    Record *copy = record_copy(record);
    g_clear_pointer(&copy->cluster, g_free);
    g_clear_pointer(&copy->job, g_free);
    g_clear_pointer(&copy->node, g_free);
    copy->time_us = UNKNOWN;
    g_ptr_array_add(survey->queued, copy);
    return copy;
}

static void take_package(Surveyed *surveyed, const PackageRecord *package)
{
    Survey *survey = surveyed->survey;
    g_autofree char *key =
        g_strdup_printf("%p %s %s %s %s", (void *)surveyed, package->language, package->name,
                        package->version ? package->version : "", package->path ? package->path : "");
    if (g_hash_table_contains(survey->packages, key))
        return;
    if (g_hash_table_size(survey->packages) >= MOST_PACKAGES) {
        survey->gaps.cut++;
        return;
    }
    g_hash_table_add(survey->packages, g_steal_pointer(&key));
    PackageRecord *copy = queue_copy(survey, package);
    g_free(copy->executable);
    copy->executable = g_strdup(surveyed->path);
}

static void take_link(Survey *survey, const Query *query, const LinkRecord *link)
{
    LinkRecord *copy = queue_copy(survey, link);
    copy->head.time_us = query->time_us;
    copy->uid = query->identity->uid;
    g_clear_pointer(&copy->user, g_free);
}

static void take_interpreter(Survey *survey, const FailedCallRecord *exec,
                             const FailedCallRecord *interpreter)
{
    if (interpreter->head.kind != RECORD_FAILED_CALL || !interpreter->path)
        return;
    FailedCallRecord *copy = record_copy(exec);
    g_free(copy->executable);
    copy->executable = copy->path;
    copy->path = g_strndup(interpreter->path, PATH_MAX);
    g_ptr_array_add(survey->queued, copy);
}

static void on_answer(void *context, const Query *query, const RecordBatch *answer)
{
    Survey *survey = context;
    if (query->inspection == INSPECT_FAILED_EXEC) {
        if (answer && answer->len == 1)
            take_interpreter(survey, query->subject, answer->pdata[0]);
        return;
    }
    survey->gaps.unread += !answer && query->inspection != INSPECT_SYSTEM_PACKAGE;
    for (guint i = 0; answer && i < answer->len; i++) {
        const void *record = answer->pdata[i];
        RecordKind kind = ((const Record *)record)->kind;
        if (kind == RECORD_USES)
            uses_merge(((Surveyed *)query->subject)->uses, record);
        else if (kind == RECORD_PACKAGE && ((const PackageRecord *)record)->language &&
                 ((const PackageRecord *)record)->name)
            take_package(query->subject, record);
        else if (kind == RECORD_LINK && query->inspection == INSPECT_LINK)
            take_link(survey, query, record);
    }
}

static void watch_clear(void *data)
{
    package_watch_free(((Watch *)data)->packages);
}

static void surveyed_free(void *data)
{
    Surveyed *surveyed = data;
    uses_free(surveyed->uses);
    g_array_unref(surveyed->watches);
    g_bytes_unref(surveyed->environment);
    g_free(surveyed->path);
    g_free(surveyed);
}

Survey *survey_new(Desk *desk)
{
    Survey *survey = g_new0(Survey, 1);
    survey->runners = runners_new(desk);
    survey->inquiry = inquiry_new(desk, on_answer, survey);
    survey->executables = g_ptr_array_new_with_free_func(surveyed_free);
    survey->pool = uses_pool_new();
    survey->packages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey->queued = record_batch_new();
    survey->failed_execs = record_batch_new();
    return survey;
}

void survey_free(Survey *survey)
{
    inquiry_free(survey->inquiry);
    g_ptr_array_unref(survey->executables);
    uses_pool_free(survey->pool);
    runners_free(survey->runners);
    g_hash_table_unref(survey->packages);
    g_ptr_array_unref(survey->queued);
    g_ptr_array_unref(survey->failed_execs);
    g_free(survey);
}

Surveyed *survey_add(Survey *survey, const char *executable)
{
    Surveyed *surveyed = g_new0(Surveyed, 1);
    surveyed->survey = survey;
    surveyed->path = g_strdup(executable);
    surveyed->uses = uses_new(survey->pool);
    surveyed->runs_scripts = is_interpreter(executable);
    surveyed->watches = g_array_new(FALSE, FALSE, sizeof(Watch));
    g_array_set_clear_func(surveyed->watches, watch_clear);
    g_ptr_array_add(survey->executables, surveyed);
    return surveyed;
}

/* A container's files and a linker's output may be gone in a moment. */
static void ask_as(Survey *survey, Runner runner, Query query)
{
    Identity identity;
    query.pid = runner.pid;
    if (!runners_find_identity(survey->runners, runner, &identity)) {
        on_answer(survey, &query, NULL);
        return;
    }
    query.identity = &identity;
    query.urgent = query.inspection == INSPECT_LINK || query.inspection == INSPECT_FAILED_EXEC;
    query.contained = runners_find_image(survey->runners, identity.mount_namespace) != NULL;
    inquiry_ask(survey->inquiry, &query);
}

static void ask(Surveyed *surveyed, Runner runner, Query query)
{
    query.subject = surveyed;
    ask_as(surveyed->survey, runner, query);
}

void survey_note_run(Surveyed *surveyed, const FileStamp *stamp, const char *directory, GBytes *arguments)
{
    surveyed->stamp = *stamp;
    if (!surveyed->runs_scripts || !arguments)
        return;
    g_autofree char *script = interpreter_script(surveyed->path, arguments);
    const char *relative = script && g_str_has_prefix(script, "./") ? script + 2 : script;
    g_autofree char *joined =
        script && *script != '/' && directory ? g_build_filename(directory, relative, NULL) : NULL;
    uses_add(surveyed->uses, USES_SCRIPTS, joined ? joined : script);
}

static PackageWatch *find_watch(Surveyed *surveyed, Runner runner)
{
    const char *image = runners_find_image(surveyed->survey->runners, runner.mount_namespace);
    Watch wanted = {runner.uid, runner.mount_namespace, image ? g_str_hash(image) : 0};
    for (guint i = 0; i < surveyed->watches->len; i++) {
        const Watch *watch = &g_array_index(surveyed->watches, Watch, i);
        if (watch->uid == wanted.uid && watch->mount_namespace == wanted.mount_namespace &&
            watch->image == wanted.image)
            return watch->packages;
    }
    if (surveyed->watches->len == MOST_WATCHES)
        g_array_remove_index(surveyed->watches, 0);
    wanted.packages = package_watch_new(surveyed->path);
    g_array_append_val(surveyed->watches, wanted);
    return wanted.packages;
}

void survey_note_environment(Surveyed *surveyed, Runner runner, const Identity *identity, GBytes *environment)
{
    const char *loaded = list_lookup(environment, "LOADEDMODULES");
    g_auto(GStrv) modules = g_strsplit(loaded ? loaded : "", ":", -1);
    for (char **module = modules; *module; module++)
        uses_add(surveyed->uses, USES_MODULES, *module);
    uses_add(surveyed->uses, USES_ENVIRONMENTS, list_lookup(environment, "CONDA_PREFIX"));
    uses_add(surveyed->uses, USES_ENVIRONMENTS, list_lookup(environment, "VIRTUAL_ENV"));
    uses_add(surveyed->uses, USES_CONTAINERS,
             runners_note_run(surveyed->survey->runners, identity, environment));
    if (environment && link_is_linker(surveyed->path)) {
        g_bytes_unref(surveyed->environment);
        surveyed->environment = g_bytes_ref(environment);
    }
    if (surveyed->asked && memcmp(&surveyed->asked_stamp, &surveyed->stamp, sizeof(FileStamp)) == 0)
        return;
    surveyed->asked = TRUE;
    surveyed->asked_stamp = surveyed->stamp;
    ask(surveyed, runner, (Query){INSPECT_PROGRAM, surveyed->path, surveyed->stamp});
    ask(surveyed, runner, (Query){INSPECT_SYSTEM_PACKAGE, surveyed->path, surveyed->stamp});
}

void survey_note_file(Surveyed *surveyed, Runner runner, const char *path, const FileStamp *stamp,
                      gboolean mapped)
{
    if (g_str_equal(path, surveyed->path))
        return;
    if (mapped)
        uses_add(surveyed->uses, USES_LIBRARIES, path);
    if (g_str_has_suffix(path, VIRTUAL_ENVIRONMENT_FILE)) {
        g_autofree char *prefix = g_path_get_dirname(path);
        uses_add(surveyed->uses, USES_ENVIRONMENTS, strstr(surveyed->path, "/python") ? prefix : NULL);
    }
    g_autoptr(json_t) question = package_watch_note(find_watch(surveyed, runner), path, mapped);
    char *text = question ? json_dumps(question, JSON_COMPACT) : NULL;
    g_autoptr(GBytes) details = text ? g_bytes_new_take(text, strlen(text)) : NULL;
    if (details)
        ask(surveyed, runner, (Query){INSPECT_PACKAGES, path, *stamp, details});
}

void survey_note_link(Surveyed *surveyed, Runner runner, const LinkRun *run, gint64 time_us)
{
    LinkRun whole = *run;
    if (!whole.environment)
        whole.environment = surveyed->environment;
    g_autoptr(GBytes) details = link_question(&whole);
    if (details && surveyed->survey->links++ >= MOST_LINKS)
        surveyed->survey->gaps.cut++;
    else if (details)
        ask(surveyed, runner, (Query){INSPECT_LINK, surveyed->path, {0}, details, .time_us = time_us});
}

void survey_note_failed_exec(Survey *survey, Runner runner, const FailedCallRecord *exec)
{
    RecordBatch *asked = survey->failed_execs;
    for (guint i = 0; i < asked->len; i++) {
        if (g_str_equal(((const FailedCallRecord *)asked->pdata[i])->path, exec->path))
            return;
    }
    if (asked->len >= MOST_FAILED_EXECS || *exec->path != '/')
        return;
    g_ptr_array_add(asked, record_copy(exec));
    ask_as(survey, runner, (Query){INSPECT_FAILED_EXEC, exec->path, .subject = asked->pdata[asked->len - 1]});
}

void survey_expect(Survey *survey, int more)
{
    survey->expected += more;
}

gboolean survey_hurry(Survey *survey)
{
    return inquiry_hurry(survey->inquiry) > 0 || survey->expected > 0;
}

void survey_take_records(Survey *survey, gint64 run, RecordBatch *batch)
{
    for (guint i = 0; i < survey->executables->len; i++) {
        Surveyed *surveyed = survey->executables->pdata[i];
        UsesRecord *uses = uses_take_record(surveyed->uses, surveyed->path, run);
        if (uses)
            g_ptr_array_add(batch, uses);
    }
    for (guint i = 0; i < survey->queued->len; i++)
        g_ptr_array_add(batch, record_ref(survey->queued->pdata[i]));
    g_ptr_array_set_size(survey->queued, 0);
}

SurveyGaps survey_gaps(Survey *survey, gboolean at_end)
{
    SurveyGaps gaps = survey->gaps;
    gaps.cut += uses_pool_count_cut(survey->pool);
    if (at_end)
        gaps.unread += inquiry_hurry(survey->inquiry);
    return gaps;
}
