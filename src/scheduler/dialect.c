#include "scheduler/dialect.h"

#include <fnmatch.h>
#include <string.h>

#include "base/list.h"
#include "scheduler/dialects/dialects.h"
#include "scheduler/dialects/shell.h"

static const Dialect *const dialects[] = {
    &slurm_dialect, &htcondor_dialect, &pbs_dialect, &torque_dialect, &gridengine_dialect, &lsf_dialect,
};

static const Dialect *dialect_of(const JobStateRecord *job)
{
    for (gsize i = 0; i < G_N_ELEMENTS(dialects); i++) {
        if (g_strcmp0(dialects[i]->scheduler, job->scheduler) == 0)
            return dialects[i];
    }
    return NULL;
}

/* U+2010 to U+2015, and the minus sign. */
static gboolean starts_with_typographic_dash(const char *text)
{
    gunichar first = g_utf8_get_char_validated(text, -1);
    return (first >= 0x2010 && first <= 0x2015) || first == 0x2212;
}

static void ignore(Directives *directives, guint number, Slip slip, const char *text)
{
    if (directives->ignored_count++ < KEEP_IGNORED_DIRECTIVES)
        g_array_append_vals(directives->ignored, &(IgnoredDirective){number, slip, g_strdup(text)}, 1);
}

static void read_directive(Directives *directives, const Dialect *dialect, const char *line, guint number)
{
    const char *start = line + strspn(line, " \t");
    const char *rest = start + strlen(dialect->prefix);
    rest += strspn(rest, " \t");
    const gboolean slips[] = {
        [SLIP_LATE] = directives->first_command_line > 0,
        [SLIP_INDENTED] = start > line,
        [SLIP_DASH] = starts_with_typographic_dash(rest),
    };
    for (Slip slip = SLIP_LATE; slip <= SLIP_DASH; slip++) {
        if (!slips[slip] || !dialect->ignores[slip])
            continue;
        if (*rest == '-' || slips[SLIP_DASH]) /* or else it is prose */
            ignore(directives, number, slip, start);
        return;
    }
    g_auto(GStrv) words = NULL;
    if (g_shell_parse_argv(rest, NULL, &words, NULL))
        dialect->read(directives->options, words);
}

static void read_script(Directives *directives, const Dialect *dialect, GBytes *script)
{
    gsize size;
    const char *text = g_bytes_get_data(script, &size);
    g_auto(Shell) shell = {0};
    g_autoptr(GString) line = g_string_new(NULL);
    guint number = 0;
    for (gsize at = 0, length; at < size; at += length + 1) {
        const char *end = memchr(text + at, '\n', size - at);
        length = end ? (gsize)(end - text) - at : size - at;
        g_strchomp(g_string_append_len(g_string_truncate(line, 0), text + at, (gssize)length)->str);
        const char *start = line->str + strspn(line->str, " \t");
        number++;
        /* A scheduler that reads the whole script takes directives from quoted text too. */
        gboolean hidden = shell_is_in_text(&shell) && (dialect->ignores[SLIP_LATE] || start > line->str);
        if (!hidden && g_str_has_prefix(start, dialect->prefix) && length <= LONGEST_DIRECTIVE)
            read_directive(directives, dialect, line->str, number);
        /* PBS lets a script start with a colon. */
        gboolean is_command = *start && *start != '#' && !(number == 1 && *start == ':');
        if (is_command && directives->first_command_line == 0)
            directives->first_command_line = number;
        shell_read_line(&shell, line->str);
    }
}

static void ignored_clear(void *ignored)
{
    g_free(((IgnoredDirective *)ignored)->text);
}

Directives *directives_read(const JobStateRecord *job, const SubmissionRecord *submission)
{
    const Dialect *dialect = dialect_of(job);
    Directives *directives = g_new(Directives, 1);
    *directives = (Directives){WISH_UNKNOWN, WISH_UNKNOWN,
                               .ignored = g_array_new(FALSE, FALSE, sizeof(IgnoredDirective)),
                               .options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_array_set_clear_func(directives->ignored, ignored_clear);
    if (dialect && dialect->prefix && submission && submission->script) {
        read_script(directives, dialect, submission->script);
        dialect->reckon(directives->options, job, &directives->least, &directives->most);
    }
    directives->memory_is_virtual =
        dialect && dialect->limits_address_space && dialect->limits_address_space(directives->options);
    return directives;
}

void directives_free(Directives *directives)
{
    g_array_unref(directives->ignored);
    g_hash_table_unref(directives->options);
    g_free(directives);
}

char *dialect_spell_as_submitted(const JobStateRecord *job, const SubmissionRecord *submission,
                                 const Wish *wish)
{
    const Dialect *dialect = dialect_of(job);
    if (!dialect)
        return NULL;
    g_autoptr(Directives) directives = directives_read(job, submission);
    if (dialect->read_environment && submission && submission->environment)
        dialect->read_environment(directives->options, submission->environment);
    gint64 nodes = CLAMP(wish->nodes != UNKNOWN ? wish->nodes : job->node_count, 1, G_MAXINT32);
    gint64 cpus = CLAMP(wish->cpus != UNKNOWN ? wish->cpus : job->cpus, nodes, G_MAXINT32);
    gint64 gpus = MAX(0, wish->gpus != UNKNOWN ? wish->gpus : job->gpus);
    GString *text = g_string_new(NULL);
    dialect->spell(&(Spelling){wish, directives->options, job, nodes, cpus, gpus, dialect->separator, text});
    return g_string_free(text, text->len == 0);
}

/* Another scheduler's prefix counts too, as a job may be submitted or run from within one of its jobs. */
gboolean dialect_sets_variable(const JobStateRecord *job, const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(dialects); i++) {
        for (const char *const *pattern = dialects[i]->variables; *pattern; pattern++) {
            gboolean is_exception = **pattern == '!';
            if (fnmatch(*pattern + is_exception, name, 0) != 0)
                continue;
            if (is_exception || strchr(*pattern, '*') || dialects[i] == dialect_of(job))
                return !is_exception;
        }
    }
    return FALSE;
}

const char *dialect_tasks(const JobStateRecord *job, GBytes *environment)
{
    const Dialect *dialect = dialect_of(job);
    return dialect && dialect->tasks_variable ? list_lookup(environment, dialect->tasks_variable) : NULL;
}
