/* missing-file and permission-denied. Every program fails to open files, so a failed open is a cause only
 * where the program's complaint or its arguments point at it. */
#include <string.h>

#include "base/clock.h"
#include "insight/failures/families.h"
#include "insight/failures/script.h"

/* A program that cannot do without a file gives up within this time. */
#define GIVING_UP_US (2 * SECOND_US)

/* One that also names the file gets longer, since a large job takes time to stop. */
#define STOPPING_US MINUTE_US

/* Where programs look for settings, translations and software that they can do without. */
#define SEARCHED                                                                                             \
    "^/(?:proc|sys|dev|etc|run|var/(?:run|lib)|lib\\d*|usr/(?:local/)?(?:lib\\w*|share|include|bin))/|"      \
    "/\\.[^/.][^/]*(?:/|$)|/(?:site-packages|__pycache__|locale|lib/python[\\d.]+)/|"                        \
    "\\.(?:so[.\\d]*|pyc|_pth|mo)$|/(?:pyvenv\\.cfg|pybuilddir\\.txt|<\\w+>)$"

#define NOT_THERE                                                                                            \
    "(?i)no such file|not found|does not exist|doesn't exist|FileNotFound|cannot open|can't open|could not " \
    "open|unable to open|Directory nonexistent"
#define NOT_ALLOWED "Permission denied|Read-only file system|Operation not permitted"

static gboolean is_missing(const char *error)
{
    return g_str_equal(error, "ENOENT") || g_str_equal(error, "ENOTDIR");
}

static gboolean is_denied(const char *error)
{
    return g_str_equal(error, "EACCES") || g_str_equal(error, "EPERM") || g_str_equal(error, "EROFS");
}

/* As an output is, which a program looks for before it makes it. */
static gboolean was_opened_later(const Scene *scene, const FailedCallRecord *call)
{
    for (guint i = 0; i < scene->job->files->len; i++) {
        const FileRecord *file = scene->job->files->pdata[i];
        if (g_strcmp0(file->path, call->path) == 0 && file->last_used_us >= call->head.time_us &&
            (file->use.read_bytes > 0 || file->use.write_bytes > 0))
            return TRUE;
    }
    return FALSE;
}

const FailedCallRecord *last_notable_open(const Suspect *suspect)
{
    const Actor *actor = suspect->actor;
    for (guint i = actor->calls->len; i > 0; i--) {
        const FailedCallRecord *call = actor->calls->pdata[i - 1];
        if (call->call == CALL_OPEN && call->head.time_us >= actor->ended_us - GIVING_UP_US &&
            actor->role != ROLE_LAUNCHER && !scene_match(suspect->scene, SEARCHED, call->path) &&
            !was_opened_later(suspect->scene, call))
            return call;
    }
    return NULL;
}

void tell_last_open(const Suspect *suspect, Finding *finding)
{
    const FailedCallRecord *open = last_notable_open(suspect);
    if (open)
        tell(&finding->evidence, "Shortly before, it could not open %s (%s), which may be harmless.",
             open->path, open->error);
}

static const FailedCallRecord *find_named_open(const Suspect *suspect)
{
    const GPtrArray *calls = suspect->actor->calls;
    for (guint i = calls->len; i > 0; i--) {
        const FailedCallRecord *call = calls->pdata[i - 1];
        if (call->call == CALL_OPEN && has_word(suspect->complaint, base_name(call->path)) &&
            (is_missing(call->error) ? scene_match(suspect->scene, NOT_THERE, suspect->complaint) != NULL
                                     : is_denied(call->error)))
            return call;
    }
    return NULL;
}

static const FailedCallRecord *find_fatal_open(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    const FailedCallRecord *call = last_notable_open(suspect);
    if (!call || (!is_missing(call->error) && !is_denied(call->error)))
        return NULL;
    if (suspect->complaint)
        return scene_match(scene, is_missing(call->error) ? "No such file" : NOT_ALLOWED, suspect->complaint)
                   ? call
                   : NULL;
    /* A shell's fork opens nothing but its redirections. */
    gboolean is_redirection = actor->role == ROLE_SHELL && actor->record->forked > 0;
    gboolean is_inline = actor_was_given(actor, "-c") || actor_was_given(actor, "-e");
    return is_redirection || (actor_was_given(actor, base_name(call->path)) && !is_inline) ? call : NULL;
}

/* Not all calls on a path are opens, and without BPF none is seen. */
static const char *path_in_complaint(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    const char *line = suspect->complaint;
    if (!scene_match(scene, "No such file|^FileNotFoundError|can't cd to|Directory nonexistent|" NOT_ALLOWED,
                     line))
        return NULL;
    const char *path = scene_match(
        scene,
        "(?|\\[Errno \\d+\\] [\\w -]+: '([^']+)'|(?:'|\xe2\x80\x98)([^' ][^']*?)(?:'|\xe2\x80\x99)(?: for "
        "\\w+)?: (?:\\[Errno|No such|Permission|Read-only|Operation)|"
        "^FileNotFoundError: (\\S+) not found|"
        "([^ :]+): Cannot \\w+: (?:No such|Permission)|"
        "can't cd to (.+)|([^ :]+): (?:No such file|Directory nonexistent|" NOT_ALLOWED "))",
        line);
    if (!path)
        return NULL;
    gboolean is_its_own =
        actor->role == ROLE_SHELL || actor_is_python(actor) || actor_was_given(actor, path) ||
        scene_match(scene, "(?i)runtime error|fatal", line) || (!scene->exact && strpbrk(path, "./"));
    return is_its_own ? path : NULL;
}

static Finding *accuse_file(const Suspect *suspect, const char *path, const char *error)
{
    const Scene *scene = suspect->scene;
    const char *directory = suspect->actor->record->directory;
    const char *who = tell_subject(scene, suspect->actor);
    who = has_word(who, base_name(path)) ? suspect->actor->name : who;
    Finding *finding =
        suspect_accuse(suspect, is_missing(error) ? CODE_MISSING_FILE : CODE_PERMISSION_DENIED, path);
    if (is_missing(error) &&
        scene_match(scene, "cannot (?:create|touch)|Directory nonexistent", suspect->complaint)) {
        tell(&finding->summary, "%s could not make %s, because its directory does not exist.", who, path);
        tell(&finding->advice, "Check the path, and that the job's nodes can see it. `mkdir -p` makes all "
                               "that is missing of a directory's path.");
    } else if (is_missing(error)) {
        tell(&finding->summary, "%s needs %s, which does not exist.", who, path);
        tell(&finding->advice,
             "Check the path, and that the job's nodes can see it. For an output, make its directory first.");
        if (directory && suspect->actor->role != ROLE_SHELL && (*path != '/' || is_under(path, directory)))
            tell(&finding->advice, "Relative paths started from %s.", directory);
    } else if (g_str_equal(error, "EROFS")) {
        tell(&finding->summary, "%s could not write %s, which is on a read-only file system.", who, path);
        tell(&finding->advice,
             "Write somewhere else, such as your scratch directory. In a container, bind that directory.");
    } else {
        tell(&finding->summary, "%s was denied access to %s.", who, path);
        tell(&finding->advice,
             "`namei -l %s` shows who may use it and its directories. Ask its owner for access, or use a "
             "directory of your own.",
             path);
    }
    if (scene_match(scene, "^/[^/]+$", path) &&
        scene_match(scene, "\\$[{\\w]", script_line(scene, path + 1, NULL)))
        tell(&finding->advice, "A path directly under / often means that a variable before it was empty.");
    return finding;
}

/* Only a tool is sure to be in the directory where it started. */
static const char *resolve(const Suspect *suspect, const char *path)
{
    const Actor *actor = suspect->actor;
    if (*path == '/' || !actor->record->directory || actor->role < ROLE_TOOL)
        return path;
    return scene_keep(suspect->scene, g_build_filename(actor->record->directory, path, NULL));
}

/* A search, as for a header, leaves only its last try. */
static const char *path_as_asked(const Suspect *suspect, const FailedCallRecord *call)
{
    gboolean was_search = is_missing(call->error) &&
                          scene_match(suspect->scene, "^/(?:usr|lib)", call->path) && suspect->complaint &&
                          !strstr(suspect->complaint, call->path);
    return was_search ? base_name(call->path) : call->path;
}

Finding *diagnose_file(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const FailedCallRecord *call = find_named_open(suspect);
    if (call && call->head.time_us < suspect->actor->ended_us - STOPPING_US)
        return NULL;
    const char *path = call ? NULL : path_in_complaint(suspect);
    call = call || path ? call : find_fatal_open(suspect);
    if (!call && !path)
        return NULL;
    const char *error = scene_match(scene, NOT_ALLOWED, suspect->complaint) ? "EACCES" : "ENOENT";
    error = scene_match(scene, "Read-only file", suspect->complaint) ? "EROFS" : error;
    Finding *finding = call ? accuse_file(suspect, path_as_asked(suspect, call), call->error)
                            : accuse_file(suspect, resolve(suspect, path), error);
    if (call)
        tell(&finding->evidence, "Its attempt to open the file had failed with %s.", call->error);
    suspect_quote(suspect, finding);
    return finding;
}
