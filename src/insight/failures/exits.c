/* Processes of which little is known but their exit: hidden-failure and unexplained. */
#include <signal.h>

#include "base/signals.h"
#include "insight/failures/blame.h"
#include "insight/failures/errors.h"
#include "insight/failures/families.h"
#include "insight/failures/script.h"

/* The process's own complaint, or else the output's last line that says something. */
static void tell_what_is_known(const Suspect *suspect, Finding *finding)
{
    const Scene *scene = suspect->scene;
    const char *last = errors_last_words(scene);
    if (suspect->complaint)
        suspect_quote(suspect, finding);
    else if (last && finding->code == CODE_UNEXPLAINED)
        tell(&finding->evidence, "The error output ends with: \"%s\".", tell_briefly(scene, last));
    if (!suspect->complaint)
        tell_last_open(suspect, finding);
}

Finding *diagnose_hidden(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    gboolean is_explained = suspect->findings->len > 0;
    Finding *finding = suspect_accuse(suspect, CODE_HIDDEN_FAILURE, NULL);
    tell(&finding->summary, "%s failed, but the script still exited with 0, so the job counts as completed.",
         actor->record->forked > 0 && actor->role == ROLE_SHELL ? "A command" : tell_subject(scene, actor));
    tell(&finding->evidence, "The script went on, and only its own exit code counts.");
    if (!is_explained)
        tell_what_is_known(suspect, finding);
    const char *line = script_line(scene, actor->name, actor);
    gboolean is_tested = scene_match(scene, "(?:^|;)\\s*(?:if|elif|while|until|!)\\s", line) ||
                         script_tests_status(scene, line);
    gboolean is_allowed = is_tested || scene_match(scene, "\\|\\|", line);
    if (is_allowed)
        tell(&finding->advice, "The script allows for this failure, so there is nothing to do if it was "
                               "expected. If not, do not trust the job's results.");
    else if (actor == blame_main_program(scene))
        tell(&finding->advice, "Do not trust the job's results.");
    else
        tell(&finding->advice, "Check whether the job's results depend on that command.");
    if (scene_match(scene, "[^&>]&\\s*$", line))
        tell(&finding->advice,
             "A bare `wait` ignores failures, so wait for each process by its id: `wait $pid || exit`.");
    else if (is_tested)
        tell(&finding->advice,
             "Add `exit 1` where the script finds that it failed, so that the job fails with it.");
    else if (is_allowed)
        tell(&finding->advice, "End what follows its `||` with `exit 1`, so that the job fails with it.");
    else
        tell(&finding->advice, "Put `set -e -o pipefail` before the script's commands, so that the job fails "
                               "when one of them does.");
    return finding;
}

static gboolean ends_with_test(const Scene *scene)
{
    return scene_match(scene, "^\\s*(?:\\[\\[?|test) (?!.*(?:\\|\\||;|\\bexit\\b)).*&&",
                       script_last_line(scene)) != NULL;
}

static const char *interpret_status(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    gint64 status = actor_status(actor), signal = status - STATUS_SIGNALLED;
    if (status == 1 && scene_match(scene, "^[efz]?grep$", actor->name))
        return "That is how grep says that it found nothing.";
    if (status == 1 && scene_match(scene, "^(?:diff|cmp)$", actor->name))
        return "That is how it says that the files differ.";
    if (status == 1 && actor == scene->root && !suspect->complaint && ends_with_test(scene))
        return "Its last line is a test with &&, which gives that code if the test is false.";
    if (actor->role == ROLE_PROGRAM || actor->record->outcome != PROCESS_EXITED)
        return NULL;
    if (status == STATUS_NOT_FOUND && !suspect->complaint)
        return "That code usually means that a command or a shared library was not found.";
    if (signal > 0 && signal <= SIGSYS)
        return scene_printf(scene, "That code usually means that a command was killed by %s.",
                            scene_keep(scene, signal_name(signal)));
    return NULL;
}

static void advise_where_to_look(const Suspect *suspect, Finding *finding)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    const char *output = scene->state->stderr_path ? scene->state->stderr_path : scene->state->stdout_path;
    if (actor->role == ROLE_PROBE)
        tell(&finding->advice, "If that is no error here, add `|| true` to the command.");
    else if (actor == scene->root && actor_status(actor) == 1 && !suspect->complaint && ends_with_test(scene))
        tell(&finding->advice, "If the script got that far, the job did not fail. Write that line with `if`, "
                               "or end the script with `exit 0`.");
    else if (!suspect->complaint && actor != scene->root &&
             scene_match(scene, "(?:2>|&>|>&) *(?!&1|/dev/)[\\w\"$./]|> *(?!/dev/)[\\w\"$./]\\S* +2>&1",
                         script_line(scene, actor->name, actor)))
        tell(&finding->advice, "Read the program's messages, in the file to which the script sends them.");
    else if (!actor->record->executable && scene->errors->len == 0 && output)
        tell(&finding->advice,
             "Read %s. If that was never made, check that its directory exists and that you may write there.",
             output);
    else
        tell(&finding->advice,
             "Read the program's messages%s%s. `jobtrail procs --failed` and `jobtrail files --failed` list "
             "all that failed in a job.",
             output ? " in " : "", output ? output : "");
}

Finding *diagnose_unexplained(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    Finding *finding = actor_status(actor) ? suspect_accuse(suspect, CODE_UNEXPLAINED, NULL)
                                           : findings_add(suspect->findings, CODE_UNEXPLAINED);
    if (!actor_status(actor)) {
        const JobStateRecord *state = scene->state;
        tell(&finding->summary,
             "The scheduler calls the job failed, and none of its processes was seen to fail it.");
        tell(&finding->evidence, "It ended as %s.",
             state->scheduler_state ? state->scheduler_state : "failed");
        finding->time_us = state->ended_us;
    } else if (suspect->complaint && (actor->role != ROLE_SHELL || actor_configures(scene, actor) ||
                                      scene_match(scene, SHELL_PREFIX, suspect->complaint))) {
        tell(&finding->summary, "%s reported an error and %s.", tell_subject(scene, actor),
             tell_ending(scene, actor));
    } else {
        tell(&finding->summary, "%s %s, and the record does not show why.", tell_subject(scene, actor),
             tell_ending(scene, actor));
    }
    const char *meaning = interpret_status(suspect);
    if (meaning)
        tell(&finding->evidence, "%s", meaning);
    if (scene->state->reason && (!actor->record->executable || !actor_status(actor)))
        tell(&finding->evidence, "The scheduler's reason is \"%s\".",
             tell_briefly(scene, scene->state->reason));
    tell_what_is_known(suspect, finding);
    if (!scene->exact)
        tell(&finding->evidence, "Not all of the job's processes were seen.");
    advise_where_to_look(suspect, finding);
    return finding;
}
