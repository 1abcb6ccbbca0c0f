/* Where a job did not get what its script asks for. */
#include <string.h>

#include "base/units.h"
#include "insight/finding.h"
#include "record/redact.h"
#include "scheduler/dialect.h"

#define MOST_QUOTED 5

static const struct {
    const char *reason, *cure;
} slips[] = {
    [SLIP_LATE] = {"comes after the first command", "Move directives above the first command."},
    [SLIP_INDENTED] = {"does not start its line", "Remove the space in front of directives."},
    [SLIP_DASH] = {"has a typographic dash", "Retype the dashes as plain hyphens."},
};

static GMutex redactor_lock;
static Redactor *site_redactor;

void findings_configure(const Config *config)
{
    g_mutex_lock(&redactor_lock);
    g_clear_pointer(&site_redactor, redactor_free);
    site_redactor = redactor_new(config);
    g_mutex_unlock(&redactor_lock);
}

/* Scripts are stored exactly, and a directive can set variables. A finding is likely to be passed around. */
static char *quote(const IgnoredDirective *ignored)
{
    static const ConfigKey *const tables[] = {redact_keys, NULL};
    g_mutex_lock(&redactor_lock);
    if (!site_redactor) {
        g_autoptr(Config) defaults = config_load(NULL, tables, NULL);
        site_redactor = redactor_new(defaults);
    }
    g_autoptr(GBytes) redacted = redactor_apply_to_text(site_redactor, ignored->text, strlen(ignored->text));
    g_mutex_unlock(&redactor_lock);
    return redacted ? g_strndup(g_bytes_get_data(redacted, NULL), g_bytes_get_size(redacted))
                    : g_strdup(ignored->text);
}

static void report_ignored(const Directives *directives, Findings *findings)
{
    GString *evidence = g_string_new(NULL), *advice = g_string_new(NULL);
    gboolean cured[G_N_ELEMENTS(slips)] = {FALSE};
    for (guint i = 0; i < directives->ignored->len; i++) {
        const IgnoredDirective *ignored = &g_array_index(directives->ignored, IgnoredDirective, i);
        if (!cured[ignored->slip])
            g_string_append_printf(advice, "%s%s", i > 0 ? " " : "", slips[ignored->slip].cure);
        cured[ignored->slip] = TRUE;
        if (i >= MOST_QUOTED)
            continue;
        g_autofree char *text = quote(ignored);
        g_string_append_printf(evidence, "%sLine %u, \"%s\", %s.", i > 0 ? " " : "", ignored->line, text,
                               slips[ignored->slip].reason);
    }
    if (directives->ignored_count > MOST_QUOTED)
        g_string_append_printf(evidence, " %u more follow.", directives->ignored_count - MOST_QUOTED);
    if (cured[SLIP_LATE])
        g_string_append_printf(evidence, " The first command is on line %u.", directives->first_command_line);

    const IgnoredDirective *first = &g_array_index(directives->ignored, IgnoredDirective, 0);
    Finding *finding = findings_add(findings, CODE_IGNORED_DIRECTIVE);
    finding->summary =
        directives->ignored_count == 1
            ? g_strdup_printf("The scheduler ignored the directive on line %u of the script.", first->line)
            : g_strdup_printf("The scheduler ignored %u directives in the script, the first on line %u.",
                              directives->ignored_count, first->line);
    finding->evidence = g_string_free(evidence, FALSE);
    finding->advice = g_string_free(advice, FALSE);
    finding->subject = quote(first);
}

/* What the ignored directives would have asked for by themselves. */
static Wish read_ignored(const Directives *directives, const JobStateRecord *job)
{
    GString *script = g_string_new(NULL);
    for (guint i = 0; i < directives->ignored->len; i++)
        g_string_append_printf(script, "%s\n", g_array_index(directives->ignored, IgnoredDirective, i).text);
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->script = g_string_free_to_bytes(script);
    g_autoptr(Directives) meant = directives_read(job, submission);
    return meant->least;
}

/* Only a failure that more of something would cure has a request. The last finding is the directives'. */
static void lead_if_cause(const Job *job, const Directives *directives, Findings *findings)
{
    const JobStateRecord *state = job->state;
    Finding *failure = findings->pdata[0], *ignored = findings->pdata[findings->len - 1];
    Wish meant = read_ignored(directives, state), wish = WISH_UNKNOWN;
    gboolean of_memory = failure->code == CODE_OUT_OF_MEMORY;
    gint64 asked = of_memory ? meant.memory_bytes : meant.time_limit_us;
    gint64 had = of_memory ? state->memory_bytes : state->time_limit_us;
    if (!failure->request || (!of_memory && failure->code != CODE_TIMEOUT) || had <= 0 || asked <= had)
        return;
    char *(*format)(gint64 figure) = of_memory ? units_format_size : units_format_duration;
    gint64 nodes = of_memory ? MAX(state->node_count, 1) : 1;
    g_autofree char *asked_text = format(asked / nodes), *had_text = format(had / nodes),
                    *summary = ignored->summary;
    ignored->summary =
        g_strdup_printf("%.*s, so the job got %s%s in place of %s.", (int)strlen(summary) - 1, summary,
                        of_memory ? "a memory limit of " : "a time limit of ", had_text, asked_text);
    *(of_memory ? &wish.memory_bytes : &wish.time_limit_us) = asked;
    g_free(failure->request);
    g_free(failure->advice);
    failure->request = dialect_spell_as_submitted(state, job->submission, &wish);
    failure->advice = g_strdup("Mend the directive above, so that the job gets what its script asks for.");
    memmove(findings->pdata + 1, findings->pdata, (findings->len - 1) * sizeof *findings->pdata);
    findings->pdata[0] = ignored;
}

static char *format_count(gint64 count)
{
    return g_strdup_printf("%" G_GINT64_FORMAT, count);
}

static void report_changes(const Directives *directives, const JobStateRecord *job, Findings *findings)
{
    const Wish *least = &directives->least, *most = &directives->most;
    const struct {
        const char *name;
        gint64 least, most, granted;
        char *(*format)(gint64 figure);
    } figures[] = {
        {"nodes", least->nodes, most->nodes, job->node_count, format_count},
        {"CPUs", least->cpus, most->cpus, job->cpus, format_count},
        {"memory", least->memory_bytes, most->memory_bytes, job->memory_bytes, units_format_size},
        {"GPUs", least->gpus, most->gpus, job->gpus, format_count},
        {"time", least->time_limit_us, most->time_limit_us, job->time_limit_us, units_format_duration},
    };
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) changes = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(figures); i++) {
        gint64 granted = figures[i].granted;
        if (figures[i].least <= 0 || figures[i].most <= 0 || granted < 0 ||
            (granted >= figures[i].least && granted <= figures[i].most))
            continue;
        g_autofree char *asked = figures[i].format(figures[i].least), *got = figures[i].format(granted);
        g_string_append_printf(changes, "%s%s %s, not %s", names->len > 0 ? "; " : "", figures[i].name, got,
                               asked);
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", figures[i].name);
    }
    if (names->len == 0)
        return;
    Finding *finding = findings_add(findings, CODE_REQUEST_CHANGED);
    finding->summary = g_strdup_printf("What the job got differs from its script in %s.", names->str);
    finding->evidence = g_strdup_printf("It got %s.", changes->str);
    finding->advice =
        g_strdup("Options on the submit line, later changes and the site's rules all override the "
                 "script. If you meant this, there is nothing to do.");
}

void examine_directives(const Case *subject, Findings *findings)
{
    const JobStateRecord *job = subject->job->state;
    g_autoptr(Directives) directives = directives_read(job, subject->job->submission);
    if (directives->ignored_count > 0) {
        report_ignored(directives, findings);
        lead_if_cause(subject->job, directives, findings);
    }
    if (job->started_us != UNKNOWN)
        report_changes(directives, job, findings);
}
