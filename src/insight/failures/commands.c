/* Commands that could not be started: command-not-found, bad-interpreter, and permission-denied for an exec.
 */
#include <string.h>

#include "insight/failures/errors.h"
#include "insight/failures/families.h"
#include "insight/failures/script.h"

static gboolean is_error(const FailedCallRecord *call, const char *error)
{
    return call && g_str_equal(call->error, error);
}

static gboolean is_shell_status(const Suspect *suspect)
{
    gint64 status = actor_status(suspect->actor);
    return status == STATUS_NOT_FOUND || status == STATUS_CANNOT_RUN;
}

/* A program that goes on after a failed exec may fail over anything. */
static const FailedCallRecord *fatal_exec(const Suspect *suspect)
{
    const Actor *actor = suspect->actor;
    const FailedCallRecord *exec = suspect->exec;
    gboolean only_execs = actor->record->forked > 0 ? actor->role != ROLE_SHELL : !actor->record->executable;
    if (exec && (is_shell_status(suspect) || only_execs || actor->role == ROLE_LAUNCHER ||
                 has_word(suspect->complaint, base_name(exec->path))))
        return exec;
    return NULL;
}

static Finding *accuse_line_endings(const Suspect *suspect, const char *script)
{
    Finding *finding = suspect_accuse(suspect, CODE_BAD_INTERPRETER, script);
    tell(&finding->summary, "%s has Windows line endings (CRLF), so it cannot run.",
         script ? script : "The script");
    suspect_quote(suspect, finding);
    tell(&finding->advice, "Run `dos2unix %s`, and set your editor to Unix line endings.",
         script ? script : "SCRIPT");
    return finding;
}

/* `script` is NULL for the job's own. */
static Finding *accuse_interpreter(const Suspect *suspect, const char *script, const char *interpreter)
{
    if (scene_match(suspect->scene, "(?:\r|\\^M|\\\\r)$", interpreter))
        return accuse_line_endings(suspect, script);
    Finding *finding = suspect_accuse(suspect, CODE_BAD_INTERPRETER, interpreter);
    tell(&finding->summary, "%s needs the interpreter %s, which was not found.",
         script ? script : "The script", interpreter);
    suspect_quote(suspect, finding);
    if (scene_match(suspect->scene, "/ld[^/]*\\.so", interpreter))
        tell(
            &finding->advice,
            "It was built for another system. Build it again here, or run it in a container of that system.");
    else
        tell(&finding->advice, "Correct its first line (#!), or load the module or environment that has %s.",
             base_name(interpreter));
    return finding;
}

static Finding *accuse_unrunnable(const Suspect *suspect, const char *path, gboolean is_foreign)
{
    Finding *finding = suspect_accuse(suspect, CODE_BAD_INTERPRETER, path);
    if (is_foreign)
        tell(&finding->summary,
             "%s is neither a program for this kind of machine nor a script that starts with #!.", path);
    else
        tell(&finding->summary, "%s exists, but the interpreter that it names does not.", path);
    suspect_quote(suspect, finding);
    if (is_foreign)
        tell(&finding->advice,
             "See what it is with `file %s`. Build it again here, or give it a first line such as "
             "#!/bin/bash.",
             path);
    else
        tell(&finding->advice,
             "Look at `head -1 %s | cat -A`. If that ends in ^M$, the file has Windows line endings, "
             "which dos2unix removes. Otherwise correct the path after #!, or build the program again here.",
             path);
    return finding;
}

/* With "#!/usr/bin/env NAME", the kernel runs env by that path, with the name and the script. */
static Finding *diagnose_env_line(const Suspect *suspect)
{
    const Actor *actor = suspect->actor;
    const char *name = actor_argument(actor, 1), *script = actor_argument(actor, 2);
    if (!g_str_equal(actor->name, "env") || actor_status(actor) != STATUS_NOT_FOUND || !script ||
        *actor_argument(actor, 0) != '/' || !strchr(script, '/') || strchr(name, '=') || *name == '-' ||
        (suspect->exec && !g_str_equal(base_name(suspect->exec->path), base_name(name))))
        return NULL;
    return accuse_interpreter(suspect,
                              actor == suspect->scene->root && suspect->scene->script ? NULL : script, name);
}

static Finding *diagnose_own_script(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const char *first = scene->script ? scene->script[0] : NULL;
    if (!first || suspect->actor->role != ROLE_SHELL)
        return NULL;
    if (g_str_has_suffix(first, "\r"))
        return accuse_line_endings(suspect, NULL);
    const char *interpreter = scene_match(scene, "^#!\\s*(\\S+)", first);
    gboolean never_ran =
        scene->exact && !suspect->actor->record->executable && is_error(suspect->exec, "ENOENT");
    return interpreter && never_ran ? accuse_interpreter(suspect, NULL, interpreter) : NULL;
}

Finding *diagnose_interpreter(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const FailedCallRecord *exec = fatal_exec(suspect);
    const char *complaint = suspect->complaint;
    Finding *finding = diagnose_env_line(suspect);
    finding = finding ? finding : diagnose_own_script(suspect);
    if (finding)
        return finding;
    if (suspect->actor->role == ROLE_SHELL && scene_match(scene, "\r|\\\\r'", complaint))
        return accuse_line_endings(suspect, scene_match(scene, "^([^ :]+): (?:line )?\\d+: ", complaint));
    if (!exec && !is_shell_status(suspect) && scene->exact)
        return NULL;
    const char *interpreter = scene_match(
        scene, "(?|([^ :]+): bad interpreter: No such|bad interpreter\\((.+)\\): No such)", complaint);
    const char *path =
        exec ? exec->path
             : scene_match(scene, "([^ :]+): (?:[^ :]+: bad interpreter|cannot execute)", complaint);
    if (exec && g_hash_table_contains(scene->interpreters, exec->path))
        interpreter = g_hash_table_lookup(scene->interpreters, exec->path);
    if (interpreter)
        return accuse_interpreter(suspect, path, interpreter);
    if (path && scene_match(scene, "required file not found", complaint))
        return accuse_unrunnable(suspect, path, FALSE);
    /* A shell runs a text without #! by itself. */
    gboolean is_foreign = scene_match(scene, "Exec format error", complaint) ||
                          (is_error(exec, "ENOEXEC") && actor_status(suspect->actor) != STATUS_NOT_FOUND);
    return path && is_foreign ? accuse_unrunnable(suspect, path, TRUE) : NULL;
}

Finding *accuse_missing_command(const Suspect *suspect, const char *name)
{
    const Scene *scene = suspect->scene;
    Finding *finding = suspect_accuse(suspect, CODE_COMMAND_NOT_FOUND, name);
    tell(&finding->summary, "The command %s was not found.", name);
    suspect_quote(suspect, finding);
    if (is_setup_command(scene, name))
        tell(&finding->advice,
             "The job's shell has not read the file that defines %s. Start the script with `#!/bin/bash -l`, "
             "or source that file first.",
             name);
    else if (strchr(name, '/'))
        tell(&finding->advice, "Check the path, and that the job's nodes can see it. If the file is there, "
                               "check the interpreter in its first line.");
    else
        tell(&finding->advice,
             "Check its spelling, and load its module or activate its environment in the script. For a "
             "program in the job's directory, write ./%s.",
             name);
    return finding;
}

static Finding *accuse_not_executable(const Suspect *suspect, const char *path)
{
    Finding *finding = suspect_accuse(suspect, CODE_PERMISSION_DENIED, path);
    tell(&finding->summary, "The job is not allowed to run %s.", path);
    suspect_quote(suspect, finding);
    tell(&finding->advice,
         "If it is your own file, run `chmod +x %s`. Otherwise check that it is no directory, that you may "
         "enter its directories, and that its file system allows programs.",
         path);
    return finding;
}

const char *missing_command_in(const Scene *scene, const char *line)
{
    return scene_match(
        scene,
        "(?|" SHELL_PREFIX "(?:exec: )?([^ :]+): (?:command )?not found$|command not found: (\\S+)$|"
        "^(\\S+): Command not found\\.$|^g?make\\S*: ([^ :]+): (?:No such file|Command not found)|"
        "execve\\(\\): ([^ :]+): No such file)",
        line);
}

/* A search along PATH leaves only its last try, whose directory means nothing. */
static const char *name_as_typed(const Suspect *suspect, const char *path)
{
    const Scene *scene = suspect->scene;
    const char *name = base_name(path), *with_slash = scene_printf(scene, "/%s", name);
    const char *line = script_line(scene, name, NULL);
    if (suspect->actor->role == ROLE_SHELL || (line && strstr(line, with_slash)))
        return path;
    return line || scene_match(scene, "/s?bin/[^/]+$", path) || !suspect->actor->record->forked ? name : path;
}

static Finding *diagnose_unnamed(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    if (actor->role != ROLE_SHELL || actor_status(actor) != STATUS_NOT_FOUND || !actor->record->executable ||
        !scene->exact || script_line(scene, "127", NULL) ||
        (actor->record->forked <= 0 && scene->errors->len > 0))
        return NULL;
    const Actor *script = actor->record->forked > 0 ? actor->parent : actor;
    const char *name = script == scene->root ? script_only_command_not_run(scene) : NULL;
    Finding *finding =
        name ? accuse_missing_command(suspect, name) : suspect_accuse(suspect, CODE_COMMAND_NOT_FOUND, NULL);
    tell(&finding->evidence, "A shell gives that code for a command that it cannot find%s.",
         name ? ", and this is the script's only one that never ran" : "");
    if (!name) {
        tell(&finding->summary, "A command in %s was not found.", tell_name(scene, actor));
        tell(&finding->advice, "The shell's message in the job's error output names it. Check its spelling, "
                               "and load its module in the script.");
    }
    return finding;
}

Finding *diagnose_command(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const FailedCallRecord *exec = fatal_exec(suspect);
    if (is_error(exec, "EACCES"))
        return accuse_not_executable(suspect, exec->path);
    if (is_error(exec, "ENOENT") || is_error(exec, "ENOTDIR"))
        return accuse_missing_command(suspect, name_as_typed(suspect, exec->path));

    const char *name = missing_command_in(scene, suspect->complaint);
    Role role = suspect->actor->role;
    gboolean gave_up =
        is_shell_status(suspect) || role == ROLE_LAUNCHER ||
        (role == ROLE_RELAY
             ? errors_find(scene, "\\] Error 127$") != NULL
             : !scene->exact && g_strrstr(suspect->complaint ? suspect->complaint : "", "execve"));
    if (name && gave_up)
        return accuse_missing_command(suspect, name);
    const char *path = scene_match(
        scene, SHELL_PREFIX "([^ :]+): (?:No such file or directory|Permission denied)$", suspect->complaint);
    if (path && is_shell_status(suspect))
        return actor_status(suspect->actor) == STATUS_NOT_FOUND ? accuse_missing_command(suspect, path)
                                                                : accuse_not_executable(suspect, path);
    return diagnose_unnamed(suspect);
}
