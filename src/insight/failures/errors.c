#include "insight/failures/errors.h"

#include <string.h>

/* Launchers can put the rank before each line. */
#define RANK_PREFIX "^(?: *\\d+: |\\[rank\\d+\\]: ?|\\[\\d+,\\d+\\]<stderr>: ?)"

#define COMPLAINT                                                                                            \
    "(?i)error|exception|fatal|severe|cannot|can't|could ?n.t|not found|no such|no module|denied|no "        \
    "space|quota|unable|"                                                                                    \
    "not in \\w+ format|corrupt|unexpected end|"                                                             \
    "fail|assert|bad |read-only|not permitted|unbound|what\\(\\)|out of memory|broken pipe|stale file"

/* Quoted source, and what is said of a failure by whatever passes it on. */
#define ECHO                                                                                                 \
    "^(?:\\s++(?!what|cannot open)|srun: |slurmstepd\\S*: (?!error: (?:execve|.*[Cc]ould not open))|"        \
    "g?make\\S*: (?:\\*\\*\\* )?\\[|BEGIN failed|Compilation failed|During handling|The above exception|"    \
    "Traceback |ninja: build stopped|mpirun (?:detected|noticed)|error: (?:called from|ignoring const)|"     \
    "ERROR conda\\.cli|Error termination|tar: (?:Error is not recoverable|Exiting with))"

/* A line whose level is mild, or in which a program says that it goes on. */
#define MILD                                                                                                 \
    "(?i)^\\W*(?:warning|info|note)\\b|"                                                                     \
    "^(?:(?!error|fatal|can)[^/]){0,60}?\\b(?:warn(?:ing)?|info|debug) *[]:|]|"                              \
    "[,;.(-] *(?:using (?:the )?default|falling back|continuing|skipping|ignoring|retrying|"                 \
    "will retry|starting (?:from scratch|afresh))"

/* Why it started no task. */
#define SRUN_REFUSAL                                                                                         \
    "^srun: (?:unrecognized option|invalid option|option .* requires|fatal: |error: (?:Unable to|Only "      \
    "allocated|Invalid))"

#define PYTHON_EXCEPTION "^[\\w.]*(?:Error|Exception)(?::|$)"

static void add_line(const Scene *scene, GPtrArray *lines, const char *start, gsize length)
{
    const char *line = scene_keep(scene, g_strndup(start, length));
    const char *rank = scene_match(scene, RANK_PREFIX, line);
    line += rank ? strlen(rank) : 0;
    const char *before = lines->len > 0 ? lines->pdata[lines->len - 1] : NULL;
    const char *words = line + strspn(line, " \t\r");
    /* R breaks a long message behind the call that it names. */
    if (scene_match(scene, "^Error in .* : ?$", before) && *words)
        lines->pdata[lines->len - 1] = (void *)scene_printf(scene, "%s%s", before, words);
    else if (*words)
        g_ptr_array_add(lines, (void *)line);
}

/* The first stay's, which is the script's, comes last. */
GPtrArray *errors_read(const Scene *scene)
{
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = scene->job->error_outputs->len; i > 0; i--) {
        const ErrorOutputRecord *output = scene->job->error_outputs->pdata[i - 1];
        gsize size = 0, start = 0;
        const char *text = output->tail ? g_bytes_get_data(output->tail, &size) : NULL;
        for (gsize end = 0; text && end <= size; end++) {
            if (end < size && text[end] != '\n' && text[end] != '\0')
                continue;
            if (end > start)
                add_line(scene, lines, text + start, end - start);
            start = end + 1;
        }
    }
    return lines;
}

const char *errors_find(const Scene *scene, const char *pattern)
{
    for (guint i = scene->errors->len; i > 0; i--) {
        if (scene_match(scene, pattern, scene->errors->pdata[i - 1]))
            return scene->errors->pdata[i - 1];
    }
    return NULL;
}

const char *errors_last_words(const Scene *scene)
{
    return errors_find(scene, "^(?!srun: |slurmstepd|Execution halted|ERROR conda\\.cli).*\\w");
}

static gboolean is_complaint(const Scene *scene, const char *line)
{
    return scene_match(scene, SRUN_REFUSAL, line) ||
           (scene_match(scene, COMPLAINT, line) && !scene_match(scene, ECHO, line) &&
            !scene_match(scene, MILD, line));
}

const char *errors_last_complaint(const Scene *scene)
{
    for (guint i = scene->errors->len; i > 0; i--) {
        if (is_complaint(scene, scene->errors->pdata[i - 1]))
            return scene->errors->pdata[i - 1];
    }
    return NULL;
}

static gboolean is_another_name(const Scene *scene, const Actor *actor, const char *name)
{
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *other = scene->actors->pdata[i];
        if (other != actor && g_str_equal(other->name, name))
            return TRUE;
    }
    return role_of(name) != ROLE_PROGRAM;
}

static gboolean can_have_written(const Scene *scene, const Actor *actor, const char *line)
{
    const char *signed_by = base_name(scene_match(scene, "^([^ :]+): ", line));
    gboolean is_shells =
        scene_match(scene, SHELL_PREFIX, line) && !scene_match(scene, "^\\S+: (?:fatal )?error: ", line);
    if (scene_match(scene, SRUN_REFUSAL, line))
        return g_str_equal(actor->name, "srun") || !actor->record->executable;
    if (actor->role == ROLE_SHELL && *signed_by && actor->record->forked <= 0 &&
        g_str_equal(signed_by, base_name(actor_argument(actor, 1))))
        return TRUE;
    if (actor->role == ROLE_SHELL)
        return is_shells || !actor->record->executable || (!scene->exact && !actor->record->forked) ||
               scene_match(scene, ": Command not found\\.$", line);
    if (*signed_by && g_str_equal(signed_by, actor->name))
        return TRUE;
    if (scene_match(scene, PYTHON_EXCEPTION, line) && !scene_match(scene, "^Error|^java\\.", line))
        return actor_is_python(actor) || (actor->role == ROLE_LAUNCHER && !scene->exact);
    if (actor_is_python(actor))
        return scene_match(scene, "^\\S*python[\\d.]*: ", line) != NULL;
    return !is_shells && !(*signed_by && is_another_name(scene, actor, signed_by));
}

/* The other runs of its program that failed before it or after it, and so will have complained too. Ranks
 * fail together, and say the same. */
static void count_rivals(const Scene *scene, const Actor *actor, guint *before, guint *after)
{
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *other = scene->actors->pdata[i];
        if (other->record->outcome != PROCESS_EXITED || other->record->exit_code <= 0 ||
            g_strcmp0(other->record->executable, actor->record->executable) != 0 ||
            other->record->forked != actor->record->forked || actors_overlap(actor, other))
            continue;
        if (actor->role == ROLE_SHELL && other->record->exit_code != actor->record->exit_code)
            continue;
        *(other->ended_us < actor->ended_us ? before : after) += 1;
    }
}

/* A subshell fails with 126 or 127 only over a command, and with 1 only over something else. An exception
 * ends Python with 1, so with another code it was caught, and counts only if nothing was said after it. */
static gboolean suits_status(const Scene *scene, const Actor *actor, const char *line)
{
    if (actor_is_python(actor) && actor->record->exit_code > 1 && scene_match(scene, PYTHON_EXCEPTION, line))
        return line == errors_last_words(scene);
    if (actor->role != ROLE_SHELL || !actor->record->forked)
        return TRUE;
    gboolean is_of_command = scene_match(scene, "not found|cannot execute|bad interpreter", line) != NULL;
    gint64 status = actor_status(actor);
    if (status != STATUS_NOT_FOUND && status != STATUS_CANNOT_RUN)
        return !is_of_command;
    const FailedCallRecord *call = last_call(actor->calls, CALL_EXEC);
    return call ? has_word(line, base_name(call->path)) : is_of_command || !scene->exact;
}

const char *errors_complaint(const Scene *scene, const Actor *actor)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (guint i = scene->errors->len; i > 0; i--) {
        char *line = scene->errors->pdata[i - 1];
        if (is_complaint(scene, line) && can_have_written(scene, actor, line) &&
            suits_status(scene, actor, line))
            g_ptr_array_add(lines, line);
    }
    guint before = 0, after = 0;
    count_rivals(scene, actor, &before, &after);
    if (lines->len == 0 || (actor->role == ROLE_SHELL && last_call(actor->calls, CALL_EXEC)))
        return lines->len > 0 ? lines->pdata[0] : NULL;
    if (actor->role == ROLE_SHELL)
        return after < lines->len ? lines->pdata[after] : NULL;
    /* With fewer lines than failures, one was silent, and it may have been this one. */
    if (before + after > 0 && lines->len == 1)
        return NULL;
    return after == 0 || lines->len == before + after + 1 ? lines->pdata[after] : NULL;
}
