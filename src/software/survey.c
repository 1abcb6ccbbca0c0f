#include "software/survey.h"

#include <stddef.h>
#include <unistd.h>

#include "base/list.h"
#include "software/packages.h"

enum {
    MOST_IN_A_SET = 2048,
    MOST_SCRIPTS = 256,
    MOST_PACKAGES = 4096,
    MOST_LINKS = 2000,
    MOST_WATCHES = 8,
    MOST_FAILED_EXECS = 32,
    MOST_BYTES = 2 << 20
};

#define VIRTUAL_ENVIRONMENT_FILE "/pyvenv.cfg"

typedef enum {
    BUILD_IDS,
    LIBRARIES,
    MODULES,
    ENVIRONMENTS,
    SCRIPTS,
    CONTAINERS,
    SET_COUNT
} Set;

static const gsize set_offsets[SET_COUNT] = {
    offsetof(UsesRecord, build_ids),    offsetof(UsesRecord, libraries), offsetof(UsesRecord, modules),
    offsetof(UsesRecord, environments), offsetof(UsesRecord, scripts),   offsetof(UsesRecord, containers),
};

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
    GTree *sets[SET_COUNT]; /* of the survey's texts */
    char *system_package, *system_version;
    gboolean changed;
    gboolean runs_scripts;

    FileStamp stamp, asked_stamp; /* of its latest run, and of the file that was last inspected */
    gboolean asked;
    GBytes *environment; /* of its latest run whose environment came, but only for a linker */
    GArray *watches;     /* Watch */
};

struct Survey {
    Desk *desk;
    Inquiry *inquiry;
    GPtrArray *executables;
    GHashTable *texts; /* each once, since executables share most of theirs */
    gsize bytes;
    GHashTable *images;   /* a mount namespace to its container's image */
    GHashTable *packages; /* the keys of those that have been queued */
    RecordBatch *queued;
    RecordBatch *failed_execs; /* that were asked about */
    gint64 links;
    GHashTable *identities; /* a uid to the Identity of its latest run */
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

static void add(Surveyed *surveyed, Set set, const char *text)
{
    const gsize entry_bytes = 48;
    Survey *survey = surveyed->survey;
    if (!text || !*text)
        return;
    if (!surveyed->sets[set])
        surveyed->sets[set] = g_tree_new((GCompareFunc)strcmp);
    if (g_tree_lookup(surveyed->sets[set], text))
        return;
    if (survey->bytes > MOST_BYTES ||
        g_tree_nnodes(surveyed->sets[set]) >= (set == SCRIPTS ? MOST_SCRIPTS : MOST_IN_A_SET)) {
        survey->gaps.cut++;
        return;
    }
    char *shared = g_hash_table_lookup(survey->texts, text);
    if (!shared) {
        g_hash_table_add(survey->texts, shared = g_strdup(text));
        survey->bytes += strlen(text) + entry_bytes;
    }
    g_tree_insert(surveyed->sets[set], shared, shared);
    survey->bytes += entry_bytes;
    surveyed->changed = TRUE;
}

static void take_uses(Surveyed *surveyed, const UsesRecord *uses)
{
    for (Set set = 0; set < SET_COUNT; set++) {
        GBytes *list = G_STRUCT_MEMBER(GBytes *, uses, set_offsets[set]);
        for (const char *item = NULL; (item = list_next(list, item));)
            add(surveyed, set, item);
    }
    if (uses->system_package && !surveyed->system_package) {
        surveyed->system_package = g_strdup(uses->system_package);
        surveyed->system_version = g_strdup(uses->system_version);
        surveyed->changed = TRUE;
    }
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
            take_uses(query->subject, record);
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
    for (Set set = 0; set < SET_COUNT; set++)
        g_clear_pointer(&surveyed->sets[set], g_tree_unref);
    g_array_unref(surveyed->watches);
    g_bytes_unref(surveyed->environment);
    g_free(surveyed->system_package);
    g_free(surveyed->system_version);
    g_free(surveyed->path);
    g_free(surveyed);
}

Survey *survey_new(Desk *desk)
{
    Survey *survey = g_new0(Survey, 1);
    survey->desk = desk;
    survey->inquiry = inquiry_new(desk, on_answer, survey);
    survey->executables = g_ptr_array_new_with_free_func(surveyed_free);
    survey->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey->images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    survey->packages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey->identities = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    survey->queued = record_batch_new();
    survey->failed_execs = record_batch_new();
    return survey;
}

void survey_free(Survey *survey)
{
    inquiry_free(survey->inquiry);
    g_ptr_array_unref(survey->executables);
    g_hash_table_unref(survey->texts);
    g_hash_table_unref(survey->images);
    g_hash_table_unref(survey->identities);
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
    surveyed->runs_scripts = is_interpreter(executable);
    surveyed->watches = g_array_new(FALSE, FALSE, sizeof(Watch));
    g_array_set_clear_func(surveyed->watches, watch_clear);
    g_ptr_array_add(survey->executables, surveyed);
    return surveyed;
}

static const char *image_of(const Survey *survey, guint32 mount_namespace)
{
    return g_hash_table_lookup(survey->images, GUINT_TO_POINTER(mount_namespace));
}

static gboolean find_identity(const Survey *survey, Runner runner, Identity *identity)
{
    const Identity *latest =
        runner.uid < 0 ? NULL : g_hash_table_lookup(survey->identities, GUINT_TO_POINTER(runner.uid));
    if (!latest && runner.uid != geteuid())
        return FALSE;
    *identity = latest ? *latest : (Identity){geteuid(), getegid()};
    if (runner.mount_namespace)
        identity->mount_namespace = runner.mount_namespace;
    return TRUE;
}

/* A container's files and a linker's output may be gone in a moment. */
static void ask_as(Survey *survey, Runner runner, Query query)
{
    Identity identity;
    query.pid = runner.pid;
    if (!find_identity(survey, runner, &identity)) {
        on_answer(survey, &query, NULL);
        return;
    }
    query.identity = &identity;
    query.urgent = query.inspection == INSPECT_LINK || query.inspection == INSPECT_FAILED_EXEC;
    query.contained = image_of(survey, identity.mount_namespace) != NULL;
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
    add(surveyed, SCRIPTS, joined ? joined : script);
}

static void note_identity(Survey *survey, const Identity *identity)
{
    void *key = GUINT_TO_POINTER(identity->uid);
    if (g_hash_table_size(survey->identities) >= MOST_IN_A_SET &&
        !g_hash_table_contains(survey->identities, key))
        return;
    Identity *copy = g_new(Identity, 1);
    *copy = *identity;
    g_hash_table_insert(survey->identities, key, copy);
}

static PackageWatch *find_watch(Surveyed *surveyed, Runner runner)
{
    const char *image = image_of(surveyed->survey, runner.mount_namespace);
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

/* An image that is unpacked for one run, as with --unsquash, lies in TMPDIR/rootfs-RANDOM/root. */
static const char *find_image(GBytes *environment, const char *path_variable, const char *name_variable)
{
    const char *path = list_lookup(environment, path_variable);
    gboolean unpacked = path && g_str_has_suffix(path, "/root") && strstr(path, "/rootfs-");
    const char *name = unpacked ? list_lookup(environment, name_variable) : NULL;
    return name ? name : path;
}

/* A process in a container that has cleared its environment is known by its mount namespace. */
static void note_container(Surveyed *surveyed, const Identity *identity, GBytes *environment)
{
    Survey *survey = surveyed->survey;
    const char *image = find_image(environment, "APPTAINER_CONTAINER", "APPTAINER_NAME");
    if (!image)
        image = find_image(environment, "SINGULARITY_CONTAINER", "SINGULARITY_NAME");
    if (identity && identity->mount_namespace) {
        void *key = GUINT_TO_POINTER(identity->mount_namespace);
        if (desk_shares_mounts(survey->desk, identity))
            return;
        if (image && g_hash_table_size(survey->images) < MOST_IN_A_SET)
            g_hash_table_insert(survey->images, key, g_strndup(image, PATH_MAX));
        else if (!image)
            image = image_of(survey, identity->mount_namespace);
    }
    add(surveyed, CONTAINERS, image);
}

void survey_note_environment(Surveyed *surveyed, Runner runner, const Identity *identity, GBytes *environment)
{
    const char *loaded = list_lookup(environment, "LOADEDMODULES");
    g_auto(GStrv) modules = g_strsplit(loaded ? loaded : "", ":", -1);
    for (char **module = modules; *module; module++)
        add(surveyed, MODULES, *module);
    add(surveyed, ENVIRONMENTS, list_lookup(environment, "CONDA_PREFIX"));
    add(surveyed, ENVIRONMENTS, list_lookup(environment, "VIRTUAL_ENV"));
    note_container(surveyed, identity, environment);
    if (identity)
        note_identity(surveyed->survey, identity);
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
        add(surveyed, LIBRARIES, path);
    if (g_str_has_suffix(path, VIRTUAL_ENVIRONMENT_FILE)) {
        g_autofree char *prefix = g_path_get_dirname(path);
        add(surveyed, ENVIRONMENTS, strstr(surveyed->path, "/python") ? prefix : NULL);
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

static gboolean append_text(void *text, G_GNUC_UNUSED void *value, void *list)
{
    list_append(list, text);
    return FALSE;
}

static UsesRecord *make_uses(const Surveyed *surveyed, gint64 run)
{
    UsesRecord *uses = record_new(RECORD_USES);
    uses->run = run;
    uses->path = g_strdup(surveyed->path);
    uses->system_package = g_strdup(surveyed->system_package);
    uses->system_version = g_strdup(surveyed->system_version);
    for (Set set = 0; set < SET_COUNT; set++) {
        if (!surveyed->sets[set])
            continue;
        GString *list = g_string_new(NULL);
        g_tree_foreach(surveyed->sets[set], append_text, list);
        G_STRUCT_MEMBER(GBytes *, uses, set_offsets[set]) = g_string_free_to_bytes(list);
    }
    return uses;
}

void survey_take_records(Survey *survey, gint64 run, RecordBatch *batch)
{
    for (guint i = 0; i < survey->executables->len; i++) {
        Surveyed *surveyed = survey->executables->pdata[i];
        if (surveyed->changed)
            g_ptr_array_add(batch, make_uses(surveyed, run));
        surveyed->changed = FALSE;
    }
    for (guint i = 0; i < survey->queued->len; i++)
        g_ptr_array_add(batch, record_ref(survey->queued->pdata[i]));
    g_ptr_array_set_size(survey->queued, 0);
}

SurveyGaps survey_gaps(Survey *survey, gboolean at_end)
{
    SurveyGaps gaps = survey->gaps;
    if (at_end)
        gaps.unread += inquiry_hurry(survey->inquiry);
    return gaps;
}
