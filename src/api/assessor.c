#include "api/assessor.h"

#include "api/case.h"
#include "base/clock.h"
#include "base/list.h"
#include "record/program.h"

G_STATIC_ASSERT((int)CODE_COUNT <= (int)MOST_CODES);

/* A job that ignored a directive may have gone well, and one that was called off has not failed. */
static gboolean is_cause_of_failure(const Job *job, const Finding *finding)
{
    gboolean called_off = job->state->state == JOB_CANCELLED || job->state->state == JOB_PREEMPTED;
    return finding_code_kind(finding->code) == FINDING_FAILURE && finding->code != CODE_IGNORED_DIRECTIVE &&
           !(called_off && finding->code == CODE_KILLED);
}

static char *dup_only_node(const Job *job)
{
    const char *first = list_next(job->state->nodes, NULL);
    return first && !list_next(job->state->nodes, first) ? g_strdup(first) : NULL;
}

static char *dup_heaviest_program(const Job *job)
{
    g_autoptr(GPtrArray) programs = job_programs(job);
    return programs->len > 0 ? g_strdup(((const Program *)programs->pdata[0])->totals->path) : NULL;
}

static gboolean has_run(const Job *job, const char *path)
{
    for (guint i = 0; path && i < job->executables->len; i++) {
        if (g_strcmp0(((const ExecutableRecord *)job->executables->pdata[i])->path, path) == 0)
            return TRUE;
    }
    return FALSE;
}

static void add_waste(Waste *total, const Finding *finding)
{
    total->core_ms = known_sum(total->core_ms, MAX(finding->wasted_core_us, 0) / MILLISECOND_US);
    total->gpu_ms = known_sum(total->gpu_ms, MAX(finding->wasted_gpu_us, 0) / MILLISECOND_US);
}

static void sum_up(const Job *job, const Findings *findings, Assessment *assessment)
{
    const Finding *cause = NULL, *waste = NULL;
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        assessment->codes |= G_GINT64_CONSTANT(1) << finding->code;
        add_waste(&assessment->wasted, finding);
        add_waste(&assessment->wasted_by[finding->code], finding);
        if (!cause && is_cause_of_failure(job, finding))
            cause = finding;
        if (!waste && finding_code_kind(finding->code) == FINDING_WASTE)
            waste = finding;
    }
    assessment->failure = cause ? (gint64)cause->code : UNKNOWN;
    assessment->waste = waste ? (gint64)waste->code : UNKNOWN;
    const Finding *leading = cause ? cause : waste;
    assessment->node = leading && leading->node ? g_strdup(leading->node) : dup_only_node(job);
    assessment->executable = leading && has_run(job, leading->executable) ? g_strdup(leading->executable)
                                                                          : dup_heaviest_program(job);
}

static gboolean assess(Store *store, const JobSelector *selector, Assessment *assessment, GError **error)
{
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parameters, "job", (char *)selector->job);
    g_autoptr(Examined) examined = request_examine_job(
        &(Request){store, &(Viewer){.administrator = TRUE}, parameters}, AMONG_NO_JOBS, error);
    if (examined)
        sum_up(examined->job, examined->findings, assessment);
    return examined != NULL;
}

Assessor assessor_of_site(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)JOBTRAIL_VERSION, -1);
    g_checksum_update(checksum, (const guchar *)thresholds_of_site(), sizeof(Thresholds));
    g_autofree char *start = g_strndup(g_checksum_get_string(checksum), 11);
    return (Assessor){g_ascii_strtoll(start, NULL, 16), assess};
}
