/* What packages say of themselves, the package databases, and the rules that name software. */
#include "fuzz.h"
#include "software/packages.h"
#include "software/rules.h"
#include "software/system_package.h"
#include "software/system_package_sources.h"

/* An interpreter, the paths that it opens, and the files. */
static gboolean packages(Input input)
{
    input = input_make_files(input);
    PackageWatch *watch = package_watch_new(input_take_line(&input));
    g_autoptr(RecordBatch) answer = record_batch_new();
    for (int count = 0; count < 8 && input.size > 0; count++) {
        g_autofree char *path = g_strdup(input_take_line(&input));
        g_autoptr(json_t) question = package_watch_note(watch, path, g_str_has_suffix(path, ".so"));
        if (question)
            packages_inspect(question, answer);
    }
    package_watch_free(watch);
    return check_records(answer);
}

static gboolean interpreter(Input input)
{
    g_autoptr(GBytes) arguments = input_list(input);
    g_autofree char *executable = g_strdup(input_take_line(&input));
    g_autofree char *script = interpreter_script(executable, arguments);
    return script != NULL;
}

static gboolean system_package(Input input)
{
    g_autofree char *path = g_strconcat("/", input_make_files(input).text, NULL);
    g_autofree char *name = NULL, *version = NULL;
    return system_package_of(path, &name, &version) && version;
}

static gboolean rpm(Input input)
{
    stand_ins_say(input);
    g_autofree char *name = NULL, *version = NULL;
    return rpm_package_of(input_save((Input){0}, "/bin/rpm"), NULL, "/usr/bin/a", &name, &version);
}

static gboolean identify(const Rules *rules, const char *path, const char *package)
{
    g_autofree char *copy = g_strdup(path);
    g_auto(SoftwareName) name = {0};
    rules_identify(rules, &(SoftwareClue){copy, package, package, "alice", "chem"}, &name);
    REQUIRE(g_strcmp0(name.module, rules_module_of(rules, copy)) == 0);
    return name.software != NULL;
}

/* A path, and the package that it is from. */
static gboolean path(Input input)
{
    static Rules *rules;
    if (!rules)
        rules = rules_load(fuzz_default_config(), NULL);
    const char *executable = input_take_line(&input);
    return identify(rules, executable, input.size > 0 ? input.text : NULL);
}

/* A path, and then the file that is to name it. */
static gboolean identify_by_file(Input input, const char *settings)
{
    const char *executable = input_take_line(&input);
    input_save(input, "/rules");
    g_autoptr(Config) config = fuzz_config(settings);
    g_autoptr(Rules) rules = rules_load(config, NULL);
    return rules && identify(rules, executable, NULL);
}

static gboolean sams_rules(Input input)
{
    return identify_by_file(input, "[software]\nsams_rules = /rules\n");
}

static gboolean reverse_map(Input input)
{
    return identify_by_file(input, "[software]\nlmod_reverse_map = /rules\n");
}

FUZZ_TARGET("software", {"packages", packages}, {"interpreter", interpreter},
            {"system-package", system_package}, {"rpm", rpm}, {"path", path}, {"sams-rules", sams_rules},
            {"reverse-map", reverse_map})
