#include "scheduler/htcondor/cron.h"

#include <string.h>

#include "base/clock.h"
#include "scheduler/htcondor/profile.h"

/* The startd keeps an ad for ever, also after its cron job has stopped. */
#define VALID_US (10 * MINUTE_US)

/* By default the startd tells the collector, and the starters, only every five minutes. */
#define YOUNG_JOB_US (5 * MINUTE_US)
#define RECENT_CHANGE_US (2 * MINUTE_US)

/* The starter and the shadow pass on only names that end so. */
static void write_attribute(void *text, const char *name, const char *expression)
{
    g_string_append_printf(text, "Jobtrail%sUsage = %s\n", name, expression);
}

static gboolean is_made_of(const char *text, const char *characters)
{
    return text && *text && !text[strspn(text, characters)];
}

/* SlotName would match slot1_10 for slot1_1, and a slot outlasts its job. JobStart tells the job from a later
 * attempt, and from one with its number from another schedd. The only slot of a machine has no name. */
static void write_constraint(GString *text, const JobSummary *job, const char *number, gint64 until_us)
{
    g_string_append(text, "SlotMergeConstraint = ");
    if (!g_str_equal(job->step, "slot"))
        g_string_append_printf(text, "substr(TARGET.Name, 0, %zu) == \"%s@\" && ", strlen(job->step) + 1,
                               job->step);
    g_string_append_printf(text,
                           "TARGET.JobId == \"%s\" && TARGET.JobStart <= %" G_GINT64_FORMAT
                           " && time() < %" G_GINT64_FORMAT "\n",
                           number, job->first_seen_us / SECOND_US + 1, until_us / SECOND_US);
}

/* An ad is named after its slot, so that it replaces that of the slot's last job. */
static void write_slot(GString *text, const JobSummary *job, gboolean is_current, gint64 until_us)
{
    const char *mark = strrchr(job->job, '#');
    if (!mark || !is_made_of(mark + 1, G_CSET_DIGITS ".") ||
        !is_made_of(job->step, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-") ||
        g_str_equal(job->step, "local"))
        return;
    if (is_current) {
        write_constraint(text, job, mark + 1, until_us);
        profile_visit(job, write_attribute, text);
    } else {
        g_string_append(text, "SlotMergeConstraint = false\n");
    }
    g_string_append_printf(text, "- %s\n", job->step);
}

/* Returns how many there are. */
static guint write_mounts_in(GString *text, const char *name, const RecordBatch *mounts, MountHealth state)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; mounts && i < mounts->len; i++) {
        const MountHealthRecord *mount = mounts->pdata[i];
        if (mount->state == state)
            g_ptr_array_add(paths, mount->path);
    }
    g_autofree char *list = profile_quote_list(paths);
    g_string_append_printf(text, "Jobtrail%sMounts = %s\n", name, mounts ? list : "undefined");
    return paths->len;
}

/* What is unknown is written too: the ad by which the startd judges START loses no attribute by itself. */
static void write_node(GString *text, const NodeSummary *summary, gint64 until_us)
{
    const RecordBatch *mounts = summary && summary->mounts->len ? summary->mounts : NULL;
    g_string_append_printf(text, "JobtrailAgentRunning = %s\n", summary ? "true" : "false");
    g_string_append_printf(text, "JobtrailValidUntilDate = %" G_GINT64_FORMAT "\n", until_us / SECOND_US);
    write_mounts_in(text, "Slow", mounts, HEALTH_SLOW);
    guint broken = write_mounts_in(text, "Hung", mounts, HEALTH_HUNG);
    broken += write_mounts_in(text, "Failing", mounts, HEALTH_FAILING);
    g_string_append_printf(text, "JobtrailMountsHealthy = %s\n",
                           !mounts  ? "undefined"
                           : broken ? "false"
                                    : "true");
}

static gboolean has_news(const NodeSummary *summary, gint64 now_us)
{
    gboolean news = FALSE;
    for (guint i = 0; i < summary->jobs->len; i++)
        news |= ((const JobSummary *)summary->jobs->pdata[i])->first_seen_us > now_us - YOUNG_JOB_US;
    for (guint i = 0; i < summary->mounts->len; i++) {
        const MountHealthRecord *mount = summary->mounts->pdata[i];
        news |= mount->state >= HEALTH_HUNG || mount->since_us > now_us - RECENT_CHANGE_US;
    }
    return news;
}

void cron_write_ads(GString *text, const NodeSummary *summary, gboolean is_current, gint64 now_us)
{
    for (guint i = 0; summary && i < summary->jobs->len; i++)
        write_slot(text, summary->jobs->pdata[i], is_current, now_us + VALID_US);
    write_node(text, is_current ? summary : NULL, now_us + VALID_US);
    g_string_append_printf(text, "- node%s\n", summary && has_news(summary, now_us) ? " update:true" : "");
}
