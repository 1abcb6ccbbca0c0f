/* missing-library and missing-package */
#include "insight/failures/families.h"

static Finding *accuse_library(const Suspect *suspect, const char *library)
{
    const Scene *scene = suspect->scene;
    const char *program = base_name(scene_match(scene, "^(\\S+): error while loading", suspect->complaint));
    Finding *finding = suspect_accuse(suspect, CODE_MISSING_LIBRARY, library);
    tell(&finding->summary, "%s needs the shared library %s, which was not found.",
         *program ? program : tell_subject(scene, suspect->actor), library);
    if (suspect->complaint)
        suspect_quote(suspect, finding);
    else
        tell(&finding->evidence, "The last thing that it did was to search for that library.");
    tell(&finding->advice, "Load the modules that it was built with, or add the library's directory to "
                           "LD_LIBRARY_PATH. `ldd` on a program lists all that it lacks.");
    return finding;
}

static Finding *diagnose_library_version(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const char *library = scene_match(scene, "(\\S+): version `\\S+' not found", suspect->complaint);
    const char *symbol = scene_match(scene, "undefined symbol: (\\S+)", suspect->complaint);
    if (!library && !(symbol && scene_match(scene, "symbol lookup error|^ImportError", suspect->complaint)))
        return NULL;
    Finding *finding = suspect_accuse(suspect, CODE_MISSING_LIBRARY, library);
    if (library)
        tell(&finding->summary, "%s needs a newer %s than the one that it found.",
             tell_subject(scene, suspect->actor), base_name(library));
    else
        tell(&finding->summary,
             "%s was built with another version of a shared library than the one that it found.",
             tell_subject(scene, suspect->actor));
    suspect_quote(suspect, finding);
    tell(&finding->advice,
         "Load the same compiler and modules as when it was built, or build it again on this system.");
    return finding;
}

Finding *diagnose_library(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    const char *named =
        scene_match(scene, "([^ :'\"]+): cannot open shared object file: No such", suspect->complaint);
    /* Programs also tell of libraries that they can do without. */
    if (named && (actor_status(actor) == STATUS_NOT_FOUND ||
                  scene_match(scene, "^(?:\\w*Error|.*error while loading)", suspect->complaint)))
        return accuse_library(suspect, named);

    /* The loader gives up with 127, before the program has done anything. */
    const FailedCallRecord *open = last_call(actor->calls, CALL_OPEN);
    if (open && actor_status(actor) == STATUS_NOT_FOUND && actor->record->forked <= 0 && !suspect->exec &&
        actor->children->len == 0 && actor->role != ROLE_LAUNCHER && !suspect->complaint &&
        g_str_equal(open->error, "ENOENT") && scene_match(scene, "/lib[^/]*\\.so[.\\d]*$", open->path))
        return accuse_library(suspect, base_name(open->path));
    return diagnose_library_version(suspect);
}

typedef struct {
    const char *name;
    const char *program; /* a pattern for its interpreter's name */
    const char *message; /* a pattern for the complaint, whose group is the package */
    const char *cure;
} Language;

static const Language languages[] = {
    {"Python", "^python", "(?:^(?:ModuleNotFound|Import)Error|python[\\d.]*): No module named '?([\\w.]+)",
     "Activate the environment or load the module that has it in the script, or install it for this Python "
     "with pip or conda."},
    {"R", "^R$", "^Error.*there is no package called (?:'|\xe2\x80\x98)([A-Za-z0-9.]+)",
     "Load the module that has it in the script, or install it for this R with install.packages()."},
    {"Perl", "^perl", "^Can't locate ([\\w/]+)\\.pm in @INC",
     "Load the module that has it in the script, or install it with cpanm and set PERL5LIB."},
    {"Julia", "^julia",
     "^ERROR: .*Package (\\w+) (?:\\[\\S+\\] )?(?:not found|is required but does not seem)",
     "Start Julia with the right --project, and run Pkg.instantiate() or Pkg.add() there."},
    {"Octave", "^octave", "^error: package (\\S+) is not installed",
     "Load the module that has it in the script, or install it with `pkg install`."},
};

Finding *diagnose_package(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    gboolean is_unseen = !scene->exact && actor->role != ROLE_PROGRAM;
    for (const Language *language = languages; language < languages + G_N_ELEMENTS(languages); language++) {
        const char *package = scene_match(scene, language->message, suspect->complaint);
        if (!package ||
            (!is_unseen && !scene_match(scene, language->program, base_name(actor->record->executable))))
            continue;
        g_auto(GStrv) parts = g_strsplit(package, "/", -1);
        package = scene_keep(scene, g_strjoinv("::", parts));
        Finding *finding = suspect_accuse(suspect, CODE_MISSING_PACKAGE, package);
        tell(&finding->summary, "The %s package %s was not found.", language->name, package);
        if (!is_unseen)
            tell(&finding->evidence, "The interpreter was %s.", actor->record->executable);
        suspect_quote(suspect, finding);
        tell(&finding->advice, "%s", language->cure);
        return finding;
    }
    return NULL;
}
