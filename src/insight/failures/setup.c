/* A script that could not set up its environment or its directory, and went on. */
#include "insight/failures/errors.h"
#include "insight/failures/families.h"
#include "insight/failures/script.h"

gboolean is_setup_command(const Scene *scene, const char *name)
{
    return scene_match(scene, "^(?:module|ml|conda|mamba|micromamba|spack|source|activate|workon)$", name) !=
           NULL;
}

static gboolean was_expected(const Scene *scene, const char *word)
{
    return script_line_is_guarded(scene, script_line(scene, word, NULL));
}

static Finding *accuse_path(const Suspect *script, const char *verb, const char *path)
{
    Finding *finding = suspect_accuse(script, CODE_MISSING_FILE, path);
    tell(&finding->summary, "The script could not %s %s, which does not exist, and went on without it.", verb,
         path);
    tell(&finding->advice, "Correct that path. With `set -e`, a script stops at such an error.");
    return finding;
}

static Finding *diagnose_line(const Suspect *script, gboolean environment_matters)
{
    const Scene *scene = script->scene;
    const char *command = missing_command_in(scene, script->complaint);
    if (environment_matters && is_setup_command(scene, command) && !was_expected(scene, command))
        return accuse_missing_command(script, command);
    const char *directory =
        scene_match(scene, SHELL_PREFIX "cd: (?|([^:]+): No such file|can't cd to (.+))", script->complaint);
    if (directory && !was_expected(scene, base_name(directory)))
        return accuse_path(script, "enter", directory);
    const char *file = scene_match(scene, SHELL_PREFIX "([^ :]+): No such file", script->complaint);
    const char *line = file && environment_matters ? script_line(scene, base_name(file), NULL) : NULL;
    if (scene_match(scene, "(?:^|;)\\s*(?:source|\\.) ", line) && !script_line_is_guarded(scene, line))
        return accuse_path(script, "read", file);
    return NULL;
}

/* Such a line may be all that is left of it, since a shell starts no process for these. */
Finding *diagnose_failed_setup(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    /* A file that the script names without a variable is missing in any environment. */
    const Finding *lack = suspect->findings->pdata[0];
    const char *line =
        lack->code == CODE_MISSING_FILE ? script_line(scene, base_name(lack->subject), NULL) : NULL;
    gboolean environment_matters = !line || scene_match(scene, "\\$", line);
    for (guint i = 0; i < scene->errors->len && scene->errors->pdata[i] != suspect->complaint; i++) {
        Suspect script = {scene, scene->root, scene->errors->pdata[i], .findings = suspect->findings};
        Finding *finding = diagnose_line(&script, environment_matters);
        if (!finding)
            continue;
        g_clear_pointer(&finding->evidence, g_free);
        finding->time_us = UNKNOWN;
        suspect_quote(&script, finding);
        tell(&finding->evidence, "That came before the failure below, and is its likely cause.");
        return finding;
    }
    return NULL;
}
