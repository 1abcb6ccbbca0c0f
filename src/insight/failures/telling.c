#include "insight/failures/telling.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/signals.h"
#include "base/units.h"
#include "insight/failures/errors.h"

enum {
    LONGEST_QUOTE = 240,
    LONGEST_COMMAND = 100,
};

void tell(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *before = *text;
    *text = before ? g_strconcat(before, " ", sentence, NULL) : g_steal_pointer(&sentence);
}

static const char *cut(const Scene *scene, const char *text, gsize most)
{
    if (strlen(text) <= most)
        return text;
    while (most > 0 && (text[most] & 0xc0) == 0x80)
        most--;
    return scene_printf(scene, "%s...", scene_keep(scene, g_strndup(text, most)));
}

const char *tell_briefly(const Scene *scene, const char *text)
{
    return cut(scene, text, LONGEST_QUOTE);
}

const char *tell_size(const Scene *scene, gint64 bytes)
{
    return scene_keep(scene, units_format_size(bytes));
}

const char *tell_duration(const Scene *scene, gint64 duration_us)
{
    return scene_keep(scene, units_format_duration(MAX(duration_us, 0)));
}

gint64 scene_elapsed_us(const Scene *scene)
{
    const JobStateRecord *state = scene->state;
    return state->started_us > 0 && state->ended_us >= state->started_us ? state->ended_us - state->started_us
                                                                         : UNKNOWN;
}

static gboolean is_script(const Scene *scene, const Actor *actor)
{
    while (actor->record->forked > 0 && actor->parent)
        actor = actor->parent;
    return actor == scene->root && actor->role == ROLE_SHELL && (scene->script || !*actor->name);
}

const char *tell_name(const Scene *scene, const Actor *actor)
{
    if (is_script(scene, actor))
        return scene->script ? "the script" : "the job";
    if (!*actor->name)
        return "a program";
    if (actor->role == ROLE_SHELL && actor_configures(scene, actor))
        return "configure";
    gboolean interprets =
        actor->role == ROLE_SHELL ||
        scene_match(scene, "^(?:python[\\d.]*|perl|R|julia|ruby)$", base_name(actor->record->executable));
    for (guint i = 1; interprets && i <= 4; i++) {
        const char *script =
            scene_match(scene, "^(?:--file=|(?!-))(?:\\S*/)?([\\w-]+\\.\\w+)$", actor_argument(actor, i));
        if (script)
            return cut(scene, scene_printf(scene, "%s %s", actor->name, script), LONGEST_COMMAND);
    }
    return cut(scene, actor->name, LONGEST_COMMAND);
}

const char *tell_subject(const Scene *scene, const Actor *actor)
{
    const char *name = tell_name(scene, actor);
    gboolean is_phrase = is_script(scene, actor) || !*actor->name;
    return is_phrase ? scene_printf(scene, "%c%s", g_ascii_toupper(*name), name + 1) : name;
}

const char *tell_process(const Scene *scene, const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    const char *who = tell_subject(scene, actor);
    if (is_script(scene, actor) && record->forked > 0) {
        who = "A command of the script";
    } else if (!is_script(scene, actor) && *actor->name) {
        GString *command = g_string_new(actor->name);
        for (const char *word = actor_argument(actor, 1); word && command->len <= LONGEST_COMMAND;
             word = list_next(record->arguments, word))
            g_string_append_printf(command, strpbrk(word, " \n") ? " '%s'" : " %s", word);
        g_strdelimit(command->str, "\n", ' ');
        who = scene_printf(scene, "`%s`",
                           cut(scene, scene_keep(scene, g_string_free(command, FALSE)), LONGEST_COMMAND));
    }
    if (record->pid == UNKNOWN || !record->head.node)
        return who;
    return scene_printf(scene, "%s (pid %" G_GINT64_FORMAT " on %s)", who, record->pid, record->head.node);
}

const char *tell_ending(const Scene *scene, const Actor *actor)
{
    const ProcessRecord *record = actor->record;
    if (record->outcome == PROCESS_KILLED && record->signal > 0)
        return scene_printf(scene, "was killed by %s", scene_keep(scene, signal_name(record->signal)));
    if (record->outcome == PROCESS_EXITED && record->exit_code != UNKNOWN)
        return scene_printf(scene, "exited with code %" G_GINT64_FORMAT, record->exit_code);
    return "ended in a way that was not seen";
}

void finding_point_at(Finding *finding, const Actor *actor)
{
    finding->node = g_strdup(actor->record->head.node);
    finding->executable = g_strdup(actor->record->executable);
    finding->pid = actor->record->pid;
    finding->time_us = actor->ended_us > 0 ? actor->ended_us : UNKNOWN;
}

gboolean findings_have(const Findings *findings, FindingCode code)
{
    for (guint i = 0; i < findings->len; i++) {
        if (((const Finding *)findings->pdata[i])->code == code)
            return TRUE;
    }
    return FALSE;
}

Suspect suspect_of(const Scene *scene, const Actor *actor, Findings *findings)
{
    Suspect suspect = {scene, actor, errors_complaint(scene, actor), last_call(actor->calls, CALL_EXEC),
                       findings};
    gboolean starts_tasks = actor->role == ROLE_LAUNCHER || !actor->record->executable;
    for (guint i = 0; starts_tasks && i < scene->stray_execs->len; i++) {
        const FailedCallRecord *exec = scene->stray_execs->pdata[i];
        if (actor->role != ROLE_LAUNCHER || actor_was_given(actor, base_name(exec->path)))
            suspect.exec = exec;
    }
    return suspect;
}

Finding *suspect_accuse(const Suspect *suspect, FindingCode code, const char *subject)
{
    const Scene *scene = suspect->scene;
    const Actor *actor = suspect->actor;
    /* A program's fork that could not become another is no process that its user knows of. */
    if (suspect->exec && actor->record->forked > 0 && actor->role != ROLE_SHELL && actor->parent &&
        actor_status(actor->parent))
        actor = actor->parent;
    Finding *finding = findings_add(suspect->findings, code);
    finding_point_at(finding, actor);
    finding->subject = g_strdup(subject);
    const char *when = "";
    if (actor->record->executable && actor->started_us > 0)
        when = scene_printf(scene, ", %s into the job",
                            tell_duration(scene, actor->ended_us - scene->root->started_us));
    tell(&finding->evidence, "%s %s%s.", tell_process(scene, actor), tell_ending(scene, actor), when);
    return finding;
}

void suspect_quote(const Suspect *suspect, Finding *finding)
{
    const char *line = suspect->complaint;
    if (!line)
        return;
    /* The path under which a scheduler keeps the script means nothing to its user. */
    const char *rest = scene_match(suspect->scene, "^/\\S+: (line \\d+: .*)", line);
    const char *script = actor_argument(suspect->actor, 1);
    gboolean is_own =
        rest && is_script(suspect->scene, suspect->actor) && (!script || g_str_has_prefix(line, script));
    const char *quote = tell_briefly(suspect->scene, is_own ? rest : line + strspn(line, " \t"));
    tell(&finding->evidence, "The error output says: \"%s\"%s", quote,
         g_str_has_suffix(quote, ".") ? "" : ".");
}
