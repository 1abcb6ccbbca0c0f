#include "insight/failures/script.h"

#include <string.h>

#include "base/list.h"
#include "base/units.h"

enum {
    MOST_ARGUMENTS = 16,
    MOST_COMMANDS = 200,
};

#define LONGEST_SCRIPT (64 * KIB)

#define BUILT_IN                                                                                             \
    "^(?:alias|break|case|cd|command|continue|declare|done|echo|esac|eval|exec|exit|export|false|fi|for|"    \
    "function|hash|kill|let|local|popd|printf|pushd|pwd|read|readonly|return|set|shift|shopt|source|test|"   \
    "trap|true|type|typeset|ulimit|umask|unset|wait)$"

static const char *find_text(const Scene *scene)
{
    const SubmissionRecord *submission = scene->job->submission;
    gsize size = 0;
    const char *text = submission && submission->script ? g_bytes_get_data(submission->script, &size) : NULL;
    if (text)
        return scene_keep(scene, g_strndup(text, MIN(size, LONGEST_SCRIPT)));
    GBytes *command = scene->state->command;
    const char *shell = list_next(command, NULL), *option = shell ? list_next(command, shell) : NULL;
    gboolean is_inline = role_of(base_name(shell)) == ROLE_SHELL && scene_match(scene, "^-[a-z]*c$", option);
    return is_inline ? list_next(command, option) : NULL;
}

char **script_read(const Scene *scene)
{
    const char *text = find_text(scene);
    if (!text)
        return NULL;
    g_autofree char *joined = g_strdup(text);
    for (char *end = joined; (end = strstr(end, "\\\n"));)
        end[0] = end[1] = ' ';
    return g_strsplit(joined, "\n", -1);
}

static gboolean is_comment(const char *line)
{
    return line[strspn(line, " \t")] == '#';
}

const char *script_line(const Scene *scene, const char *command, const Actor *actor)
{
    const char *best = NULL;
    guint most = 0;
    for (char **line = scene->script; line && *line; line++) {
        if (is_comment(*line) || !has_word(*line, command))
            continue;
        guint found = 1;
        const char *argument = actor ? actor_argument(actor, 1) : NULL;
        for (guint i = 0; argument && i < MOST_ARGUMENTS; i++) {
            found += has_word(*line, argument);
            argument = list_next(actor->record->arguments, argument);
        }
        if (found > most || (found == most && script_line_is_guarded(scene, *line))) {
            best = *line;
            most = found;
        }
    }
    return best;
}

gboolean script_line_is_guarded(const Scene *scene, const char *line)
{
    return scene_match(scene, "\\|\\||(?:^|;)\\s*(?:if|elif|while|until|!)\\s|>\\s*/dev/null", line) != NULL;
}

static gboolean has_command(const char *line)
{
    return line[strspn(line, " \t")] && !is_comment(line);
}

gboolean script_tests_status(const Scene *scene, const char *line)
{
    enum {
        MOST_LINES = 3
    };
    char **next = scene->script;
    while (next && *next && *next != line)
        next++;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint lines = 0; next && *next && lines < MOST_LINES; next++) {
        if (has_command(*next) && ++lines)
            g_string_append_printf(text, "%s\n", *next);
    }
    return scene_match(scene,
                       "^.*\\n?(?:.*(?:\\bif|\\bcase|\\btest|\\[|\\(\\() .*\\$\\?|"
                       ".*?\\b(\\w+)=\\$\\?(?s:.*)(?:\\bif|\\bcase|\\btest|\\[|\\(\\() .*\\b\\1\\b)",
                       text->str) != NULL;
}

const char *script_last_line(const Scene *scene)
{
    const char *last = NULL;
    for (char **line = scene->script; line && *line; line++)
        last = has_command(*line) ? *line : last;
    return last;
}

static gboolean was_run(const Scene *scene, const char *command)
{
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *actor = scene->actors->pdata[i];
        if (g_str_equal(actor->name, command) || g_str_equal(base_name(actor_argument(actor, 1)), command))
            return actor != scene->root || actor->role != ROLE_SHELL;
    }
    return FALSE;
}

const char *script_only_command_not_run(const Scene *scene)
{
    const char *only = NULL;
    guint count = 0;
    for (char **line = scene->exact && scene->whole ? scene->script : NULL; line && *line; line++) {
        if (is_comment(*line))
            continue;
        /* What these run cannot be read off. */
        if (scene_match(scene, "<<|`|\\$\\(|\\(\\)|(?:^|[;&|])\\s*(?:source|eval|\\.|\"?\\$)", *line))
            return NULL;
        g_auto(GStrv) commands = g_strsplit_set(*line, ";&|", -1);
        for (char **command = commands; *command; command++) {
            const char *name = scene_match(scene,
                                           "^\\s*(?:(?:if|then|else|elif|do|while|until|time|exec|!|\\w+=\\S*"
                                           ")\\s+)*+([A-Za-z][\\w.+-]*)(?:\\s|$)",
                                           *command);
            if (++count > MOST_COMMANDS)
                return NULL;
            if (!name || scene_match(scene, BUILT_IN, name) || was_run(scene, name))
                continue;
            if (only && !g_str_equal(only, name))
                return NULL;
            only = name;
        }
    }
    return only;
}
