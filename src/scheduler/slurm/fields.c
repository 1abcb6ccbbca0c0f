#include "scheduler/slurm/fields.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "scheduler/slurm/hostlist.h"

#define NOBODY_UID 65534
#define UNLIMITED_US (365 * DAY_US) /* what the backfill scheduler turns no limit into */

JobStateRecord *slurm_job_new(const char *id, StateSource source)
{
    if (slurm_count(id) <= 0 || id[0] == '0')
        return NULL;
    JobStateRecord *job = record_new(RECORD_JOB_STATE);
    job->head.job = g_strdup(id);
    job->scheduler = g_strdup("slurm");
    job->source = source;
    return job;
}

gboolean slurm_job_is_over(const JobStateRecord *job)
{
    return job->state != JOB_PENDING && job->state != JOB_RUNNING;
}

char *slurm_user_text(const char *text)
{
    return !*text || g_str_equal(text, "(null)") ? NULL : g_strdup(text);
}

char *slurm_text(const char *text)
{
    static const char *const nothing[] = {"N/A", "n/a", "None", "None assigned", NULL};
    return g_strv_contains(nothing, text) ? NULL : slurm_user_text(text);
}

/* Slurm's numbers have 32 bits, and the last two mean "not set" and "unlimited". */
gint64 slurm_count(const char *text)
{
    gint64 number;
    return text && g_ascii_isdigit(*text) && text_to_integer(text, &number) && number < G_MAXUINT32 - 1
               ? number
               : UNKNOWN;
}

gint64 slurm_time_us(const char *text)
{
    gint64 seconds = slurm_count(text);
    return seconds > 0 ? seconds * SECOND_US : UNKNOWN;
}

static gint64 span_us(const char *text)
{
    static const gint64 units_us[] = {SECOND_US, MINUTE_US, HOUR_US, DAY_US};
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", G_N_ELEMENTS(units_us));
    guint count = g_strv_length(parts);
    gint64 total_us = 0;
    for (guint i = 0; i < count; i++) {
        gint64 number = slurm_count(parts[i]), part_us;
        if (number == UNKNOWN ||
            __builtin_mul_overflow(number, count == 1 ? MINUTE_US : units_us[count - 1 - i], &part_us))
            return UNKNOWN;
        total_us = known_sum(total_us, part_us);
    }
    return total_us;
}

gint64 slurm_time_limit_us(const char *text)
{
    gint64 limit_us = span_us(text);
    return limit_us > 0 && limit_us != UNLIMITED_US ? limit_us : UNKNOWN;
}

gint64 slurm_cpu_time_us(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);
    gint64 whole_us = parts[0] && strchr(parts[0], ':') ? span_us(parts[0]) : UNKNOWN;
    if (whole_us == UNKNOWN)
        return UNKNOWN;
    g_autofree char *digits = g_strdup_printf("%.6s000000", parts[1] ? parts[1] : "");
    digits[6] = '\0';
    gint64 total_us = known_sum(whole_us, slurm_count(digits));
    return total_us > 0 ? total_us : UNKNOWN;
}

/* For a uid with no name, Slurm prints the number or "nobody". */
void slurm_set_owner(JobStateRecord *job, const char *uid, const char *user)
{
    job->uid = slurm_count(uid);
    if (!g_str_equal(user, uid) && (!g_str_equal(user, "nobody") || job->uid == NOBODY_UID))
        job->user = slurm_user_text(user);
}

void slurm_set_alias(JobStateRecord *job, const char *name)
{
    gsize stem = strcspn(name, "_+");
    job->submission_job = name[stem] ? g_strndup(name, stem) : g_strdup(job->head.job);
    if (!name[stem])
        return;
    const char *throttle = strchr(name, '%');
    job->alias = throttle ? g_strdup_printf("%.*s]", (int)(throttle - name), name) : g_strdup(name);
}

/* GPUs are listed in all as "gres/gpu" and by type as "gres/gpu:TYPE", either only if the site tracks it. */
void slurm_set_resources(JobStateRecord *job, const char *tres)
{
    g_auto(GStrv) items = g_strsplit(tres, ",", -1);
    gint64 typed_gpus = UNKNOWN, bytes;
    for (char **item = items; *item; item++) {
        char *value = strchr(*item, '=');
        if (!value)
            continue;
        *value++ = '\0';
        if (g_str_equal(*item, "cpu"))
            job->cpus = slurm_count(value);
        else if (g_str_equal(*item, "node"))
            job->node_count = slurm_count(value);
        else if (g_str_equal(*item, "mem") && units_parse_size(value, &bytes) && bytes > 0)
            job->memory_bytes = bytes;
        else if (g_str_equal(*item, "gres/gpu"))
            job->gpus = slurm_count(value);
        else if (g_str_has_prefix(*item, "gres/gpu:"))
            typed_gpus = known_sum(typed_gpus, slurm_count(value));
    }
    job->gpus = known_max(job->gpus, typed_gpus);
}

gint64 slurm_requested_gpus(const char *request)
{
    g_auto(GStrv) items = g_strsplit(request, ",", -1);
    gint64 total = 0;
    for (char **item = items; *item; item++) {
        g_auto(GStrv) words = g_strsplit_set(*item, "/:=", -1);
        char **name = words + (g_strcmp0(words[0], "gres") == 0);
        if (g_strcmp0(*name, "gpu") != 0)
            continue;
        gint64 count = slurm_count(words[g_strv_length(words) - 1]);
        total += count == UNKNOWN ? 1 : count;
    }
    return total;
}

/* COMPLETING and STAGE_OUT hide how the job ended, so it counts as running until they pass. An attempt that
 * was requeued on request was cut short as a cancelled one is. */
static JobState state_named(const char *word)
{
    static const struct {
        const char *words;
        JobState state;
    } states[] = {
        {" PENDING REQUEUE_HOLD REQUEUE_FED SPECIAL_EXIT RESV_DEL_HOLD EXPEDITING ", JOB_PENDING},
        {" RUNNING CONFIGURING SUSPENDED STOPPED SIGNALING RESIZING COMPLETING STAGE_OUT POWER_UP_NODE ",
         JOB_RUNNING},
        {" COMPLETED ", JOB_COMPLETED},
        {" FAILED LAUNCH_FAILED ", JOB_FAILED},
        {" TIMEOUT DEADLINE ", JOB_TIMEOUT},
        {" OUT_OF_MEMORY ", JOB_OUT_OF_MEMORY},
        {" CANCELLED REVOKED REQUEUED ", JOB_CANCELLED},
        {" PREEMPTED ", JOB_PREEMPTED},
        {" NODE_FAIL BOOT_FAIL ", JOB_NODE_FAILURE},
    };
    g_autofree char *spaced = g_strdup_printf(" %s ", word);
    for (gsize i = 0; i < G_N_ELEMENTS(states); i++) {
        if (strstr(states[i].words, spaced))
            return states[i].state;
    }
    return JOB_UNKNOWN;
}

/* Slurm has pseudo-signals of its own, such as 125 for an OOM kill, which say nothing of the script's end. */
void slurm_set_exit_status(JobStateRecord *job, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    gint64 code = slurm_count(parts[0]), signal_number;
    if (code == UNKNOWN)
        return;
    if (parts[1]) {
        signal_number = slurm_count(parts[1]);
    } else {
        signal_number = WTERMSIG(code);
        code = WEXITSTATUS(code);
    }
    if (signal_number == 0)
        job->exit_code = code;
    else if (signal_number < NSIG)
        job->signal = signal_number;
}

void slurm_set_progress(JobStateRecord *job, const SlurmProgress *progress)
{
    /* sacct says "CANCELLED by UID". */
    job->scheduler_state = g_strndup(progress->state, strcspn(progress->state, " "));
    job->state = state_named(job->scheduler_state);
    if (job->state == JOB_PENDING)
        return;

    g_autofree char *nodes = slurm_text(progress->nodes);
    if (nodes && (job->nodes = slurm_hostlist_expand(nodes)))
        job->node_count = list_length(job->nodes);
    if (nodes || job->state == JOB_RUNNING)
        job->started_us = progress->started_us;
    if (job->state == JOB_RUNNING || job->state == JOB_UNKNOWN)
        return;
    job->ended_us = progress->ended_us;
    if (nodes && !g_str_equal(job->scheduler_state, "REQUEUED"))
        slurm_set_exit_status(job, progress->exit_status);
}
