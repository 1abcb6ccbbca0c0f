#include "scheduler/pbs/line.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "scheduler/dialects/dialects.h"
#include "scheduler/log_values.h"

#define STAMP "00/00/0000 00:00:00;"
#define SIGNAL_BASE 256
#define OLD_SIGNAL_BASE 10000
#define CORE_DUMPED 128

static gboolean fits(const char *text, const char *pattern)
{
    while (*pattern && (*pattern == '0' ? g_ascii_isdigit(*text) : *text == *pattern)) {
        text++;
        pattern++;
    }
    return !*pattern;
}

static gboolean read_stamp(const char *text, gint64 *time_us)
{
    if (!fits(text, STAMP))
        return FALSE;
    char iso[sizeof STAMP];
    g_snprintf(iso, sizeof iso, "%.4s-%.2s-%.2sT%.8s", text + 6, text, text + 3, text + 11);
    return clock_parse(iso, time_us);
}

/* A quote ends a value only before a blank, since OpenPBS escapes none. `closable` has the kinds of quote
 * that may yet close, so that a line is not searched to its end for each of thousands. */
static const char *closing_quote(const char *value, char *closable)
{
    char *kind = *value == '"' || *value == '\'' ? strchr(closable, *value) : NULL;
    const char *end = kind ? value : NULL;
    while (end && (end = strchr(end + 1, *value)) && end[1] && end[1] != ' ')
        continue;
    if (kind && !end)
        *kind = ' ';
    return end;
}

/* Returns the last name. */
static char *read_attributes(const char *text, PbsAttributes *attributes)
{
    char *name = NULL, closable[] = "\"'";
    while (*(text += strspn(text, " "))) {
        const char *start = text;
        text += strcspn(text, "= ");
        if (*text != '=')
            continue;
        g_free(name);
        name = g_strndup(start, text++ - start);
        const char *quote = closing_quote(text, closable), *end = quote ? quote : text + strcspn(text, " ");
        start = text + (quote != NULL);
        g_autofree char *value = g_strndup(start, end - start);
        pbs_attributes_add(attributes, name, value);
        text = end + (quote != NULL);
    }
    return name;
}

/* An end has its status, then what it used and, from OpenPBS, its count of runs. */
static gboolean looks_cut(const PbsLine *line, const char *last_name)
{
    if (!last_name || (line->type != 'E' && line->type != 'R'))
        return FALSE;
    if (!pbs_line_is_torques(line))
        return log_number(pbs_attribute(line->attributes, "run_count")) == UNKNOWN;
    const char *value = pbs_attribute(line->attributes, last_name);
    gsize length = value ? strlen(value) : 0;
    if (g_str_has_suffix(last_name, "used.cput") || g_str_has_suffix(last_name, "used.walltime"))
        return length < strlen("00:00:00") || !fits(value + length - strlen(":00:00"), ":00:00");
    return !pbs_attribute(line->attributes, "Exit_status") || g_str_equal(last_name, "Exit_status") ||
           (g_str_equal(last_name, "resources_used.mem") && (length == 0 || value[length - 1] != 'b'));
}

gboolean pbs_line_parse(char *text, gboolean ended, PbsLine *line, GError **error)
{
    *line = (PbsLine){.attributes = pbs_attributes_new()};
    text += strspn(text, " \t");
    if (!read_stamp(text, &line->time_us))
        return fail(error, ERROR_INVALID, "it does not start with a time such as 01/31/2026 23:59:59;");
    text += strlen(STAMP);
    char *end = g_ascii_isalpha(text[0]) && text[1] == ';' ? strchr(text + 2, ';') : NULL;
    if (!end)
        return fail(error, ERROR_INVALID, "it has no type and id after its time");
    *end = '\0';
    line->type = text[0];
    line->full_id = text + 2;
    line->text = g_strchomp(end + 1);
    g_autofree char *last_name = read_attributes(line->text, line->attributes);
    return ended || !looks_cut(line, last_name) ||
           fail(error, ERROR_INVALID, "it is cut short (if not, add the line's end)");
}

void pbs_line_clear(PbsLine *line)
{
    g_clear_pointer(&line->attributes, g_hash_table_unref);
}

gboolean pbs_line_is_torques(const PbsLine *line)
{
    PbsAttributes *attributes = line->attributes;
    return !pbs_attribute(attributes, "exec_vnode") && !pbs_attribute(attributes, "Resource_List.select") &&
           (pbs_attribute(attributes, "owner") || !pbs_attribute(attributes, "project"));
}

/* The statuses below 0, which mean that the script did not end by itself. */
static const struct {
    int torque, pbs; /* 0 where it has none */
    JobState state;
    const char *name;
} own_statuses[] = {
    {-1, -1, JOB_FAILED, "JOB_EXEC_FAIL1"},
    {-2, -2, JOB_FAILED, "JOB_EXEC_FAIL2"},
    {-3, -3, JOB_FAILED, "JOB_EXEC_RETRY"},
    {-4, -4, JOB_NODE_FAILURE, "JOB_EXEC_INITABT"},
    {-8, 0, JOB_FAILED, "JOB_EXEC_CMDFAIL"},
    {-9, 0, JOB_FAILED, "JOB_EXEC_STDOUTFAIL"},
    {-10, 0, JOB_OUT_OF_MEMORY, "JOB_EXEC_OVERLIMIT_MEM"},
    {-11, 0, JOB_TIMEOUT, "JOB_EXEC_OVERLIMIT_WT"},
    {-12, 0, JOB_TIMEOUT, "JOB_EXEC_OVERLIMIT_CPUT"},
    {0, -11, JOB_UNKNOWN, "JOB_EXEC_RERUN"},
    {0, -12, JOB_PREEMPTED, "JOB_EXEC_CHKP"},
    {0, -14, JOB_NODE_FAILURE, "JOB_EXEC_RERUN_SIS_FAIL"},
    {0, -18, JOB_UNKNOWN, "JOB_EXEC_HOOK_RERUN"},
    {0, -19, JOB_CANCELLED, "JOB_EXEC_HOOK_DELETE"},
    {0, -20, JOB_NODE_FAILURE, "JOB_EXEC_RERUN_MS_FAIL"},
    {0, -24, JOB_FAILED, "JOB_EXEC_KILL_NCPUS_BURST"},
    {0, -25, JOB_FAILED, "JOB_EXEC_KILL_NCPUS_SUM"},
    {0, -26, JOB_OUT_OF_MEMORY, "JOB_EXEC_KILL_VMEM"},
    {0, -27, JOB_OUT_OF_MEMORY, "JOB_EXEC_KILL_MEM"},
    {0, -28, JOB_TIMEOUT, "JOB_EXEC_KILL_CPUT"},
    {0, -29, JOB_TIMEOUT, "JOB_EXEC_KILL_WALLTIME"},
    {0, -30, JOB_NODE_FAILURE, "JOB_EXEC_JOINJOB"},
};

static void set_own_status(JobStateRecord *job, gint64 status, gboolean is_torques)
{
    for (gsize i = 0; i < G_N_ELEMENTS(own_statuses); i++) {
        if ((is_torques ? own_statuses[i].torque : own_statuses[i].pbs) == status) {
            job->state = own_statuses[i].state;
            job->reason = g_strdup(own_statuses[i].name);
            return;
        }
    }
    job->state = JOB_FAILED;
    job->reason = g_strdup_printf("Exit_status=%" G_GINT64_FORMAT, status);
}

/* Older releases tell of a job that ran out of time only by the signal. */
void pbs_line_set_outcome(const PbsLine *line, JobStateRecord *job)
{
    gint64 status = log_number(pbs_attribute(line->attributes, "Exit_status"));
    gint64 used_us = parse_clock_us(pbs_attribute(line->attributes, "resources_used.walltime"), SECOND_US);
    if (status == UNKNOWN) {
        job->state = JOB_UNKNOWN;
    } else if (status < 0) {
        set_own_status(job, status, pbs_line_is_torques(line));
    } else if (status > SIGNAL_BASE) {
        job->signal = status % OLD_SIGNAL_BASE % CORE_DUMPED;
        job->state =
            job->time_limit_us != UNKNOWN && used_us >= job->time_limit_us ? JOB_TIMEOUT : JOB_FAILED;
    } else {
        job->exit_code = status;
        job->state = status == 0 ? JOB_COMPLETED : JOB_FAILED;
    }
}
