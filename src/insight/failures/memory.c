/* out-of-memory */
#include <signal.h>

#include "base/clock.h"
#include "base/units.h"
#include "insight/failures/blame.h"
#include "insight/failures/errors.h"
#include "insight/failures/families.h"
#include "scheduler/dialect.h"

#define REFUSAL                                                                                              \
    "MemoryError|std::bad_alloc|cannot allocate (?:vector|memory)|Cannot allocate memory|"                   \
    "[Oo]ut of memory|memory exhausted|insufficient virtual memory|Allocation would exceed memory limit"

/* Several may die at once. The largest of those was the kernel's choice. */
/* The first process that the kernel killed for lack of memory, or NULL. */
static const Actor *find_memory_victim(const Scene *scene)
{
    const Actor *first = NULL;
    for (guint i = 0; i < scene->actors->len; i++) {
        const Actor *actor = scene->actors->pdata[i];
        if (actor->record->killer != KILLER_OUT_OF_MEMORY)
            continue;
        if (!first || (ABS(actor->ended_us - first->ended_us) < SECOND_US
                           ? actor->record->peak_memory_bytes > first->record->peak_memory_bytes
                           : actor->ended_us < first->ended_us))
            first = actor;
    }
    return first;
}

/* Of the node, or else of the one with kills or the highest peak. May be NULL. */
static const NodeTotalsRecord *find_totals(const Scene *scene, const char *node)
{
    const NodeTotalsRecord *found = NULL;
    for (guint i = 0; i < scene->job->nodes->len; i++) {
        const NodeTotalsRecord *totals = scene->job->nodes->pdata[i];
        if (node && g_strcmp0(totals->head.node, node) != 0)
            continue;
        if (!found || ((totals->oom_kills > 0) != (found->oom_kills > 0)
                           ? totals->oom_kills > 0
                           : totals->peak_memory_bytes > found->peak_memory_bytes))
            found = totals;
    }
    return found;
}

static gint64 limit_on(const Scene *scene, const NodeTotalsRecord *totals)
{
    if (totals && totals->memory_limit_bytes > 0)
        return totals->memory_limit_bytes;
    const JobStateRecord *state = scene->state;
    return state->memory_bytes > 0 ? state->memory_bytes / MAX(state->node_count, 1) : UNKNOWN;
}

static gint64 memory_in(const SampleRecord *sample)
{
    return known_sum(sample->values[METRIC_ANONYMOUS_BYTES], sample->values[METRIC_SHARED_BYTES]);
}

/* From the least that the job had in its last stretch on the node, to the most that it had after that. */
static gboolean tell_growth(const Scene *scene, Finding *finding, gint64 since_us, gint64 until_us)
{
    const SampleRecord *low = NULL, *from = NULL, *to = NULL;
    for (guint i = 0; until_us > 0 && i < scene->job->samples->len; i++) {
        const SampleRecord *sample = scene->job->samples->pdata[i];
        if (sample->step || sample->source != UNKNOWN || g_strcmp0(sample->head.node, finding->node) != 0 ||
            sample->head.time_us < MAX(since_us, until_us - CASE_LAST_STRETCH_US) ||
            sample->head.time_us > until_us || memory_in(sample) < 0)
            continue;
        low = !low || memory_in(sample) <= memory_in(low) ? sample : low;
        if (!to || memory_in(sample) - memory_in(low) >= memory_in(to) - memory_in(from)) {
            from = low;
            to = sample;
        }
    }
    if (!to)
        return FALSE;
    gint64 bytes = memory_in(to) - memory_in(from), span_us = to->head.time_us - from->head.time_us;
    if (span_us < SECOND_US / 2 || bytes < MAX(memory_in(to) / 20, MIB))
        return FALSE;
    tell(&finding->evidence, "Before that, the job's memory grew by %s in %s, or %s a minute.",
         tell_size(scene, bytes), tell_duration(scene, span_us),
         tell_size(scene, (gint64)MIN((double)bytes * MINUTE_US / (double)span_us, 0x1p62)));
    return TRUE;
}

static void advise_more_memory(const Scene *scene, Finding *finding, gint64 limit_bytes)
{
    Wish wish = WISH_UNKNOWN;
    double had_bytes = (double)MAX(scene->state->memory_bytes, 0);
    if (had_bytes == 0 && limit_bytes > 0)
        had_bytes = (double)limit_bytes * (double)MAX(scene->state->node_count, 1);
    if (had_bytes > 0 && had_bytes < 0x1p60) {
        wish.memory_bytes = (gint64)(2 * had_bytes);
        finding->request = dialect_spell_as_submitted(scene->state, scene->job->submission, &wish);
    }
    if (finding->request)
        tell(&finding->advice, "Ask for more memory, such as %s, or give the program less to hold at once.",
             finding->request);
    else
        tell(&finding->advice, "Run it with more memory, or give the program less to hold at once.");
    tell(&finding->advice, "It was stopped at the limit, so what it needs is unknown.");
}

static void tell_limit(const Scene *scene, Finding *finding, const NodeTotalsRecord *totals)
{
    gint64 limit_bytes = limit_on(scene, totals), peak_bytes = totals ? totals->peak_memory_bytes : UNKNOWN;
    if (limit_bytes > 0 && peak_bytes > 0)
        tell(&finding->evidence, "The job's limit on the node was %s, and it was seen to use %s.",
             tell_size(scene, limit_bytes), tell_size(scene, peak_bytes));
    else if (limit_bytes > 0)
        tell(&finding->evidence, "The job's limit on the node was %s.", tell_size(scene, limit_bytes));
    advise_more_memory(scene, finding, limit_bytes);
}

static void accuse_victim(const Scene *scene, Findings *findings, const Actor *victim)
{
    const ProcessRecord *record = victim->record;
    const NodeTotalsRecord *totals = find_totals(scene, record->head.node);
    Suspect suspect = {scene, victim, .findings = findings};
    Finding *finding = suspect_accuse(&suspect, CODE_OUT_OF_MEMORY, NULL);
    gint64 limit_bytes = limit_on(scene, totals);
    /* Nothing but the kernel's own word tells a kill at the job's limit from one on a node that ran out. */
    gboolean is_below =
        totals && totals->peak_memory_bytes > 0 && totals->peak_memory_bytes < limit_bytes / 2;
    if (limit_bytes > 0 && !is_below)
        tell(&finding->summary, "%s was killed because the job reached its memory limit of %s.",
             tell_subject(scene, victim), tell_size(scene, limit_bytes));
    else
        tell(&finding->summary, "%s was killed for lack of memory.", tell_subject(scene, victim));
    if (record->peak_memory_bytes > 0)
        tell(&finding->evidence, "It had reached %s in %s.", tell_size(scene, record->peak_memory_bytes),
             tell_duration(scene, victim->ended_us - victim->started_us));
    tell_growth(scene, finding, victim->started_us, victim->ended_us);
    tell_limit(scene, finding, totals);
    if (is_below)
        tell(&finding->advice, "As the job was not seen near its own limit, a step's limit or the whole "
                               "node's may have been the one.");
}

/* The kill was counted or reported, but no process was seen to die of it. */
static void accuse_job(const Scene *scene, Findings *findings, const NodeTotalsRecord *totals)
{
    Finding *finding = findings_add(findings, CODE_OUT_OF_MEMORY);
    const Actor *largest = NULL;
    for (guint i = 0; totals && i < scene->actors->len; i++) {
        const Actor *actor = scene->actors->pdata[i];
        if (g_strcmp0(actor->record->head.node, totals->head.node) == 0 &&
            actor->record->peak_memory_bytes >
                MAX(largest ? largest->record->peak_memory_bytes : 0, limit_on(scene, totals) / 10))
            largest = actor;
    }
    tell(&finding->summary, "The job ran out of memory.");
    if (totals && totals->oom_kills > 0)
        tell(&finding->evidence,
             "The kernel killed %" G_GINT64_FORMAT " of its processes for that. Which was not seen.",
             totals->oom_kills);
    else
        tell(&finding->evidence, "The scheduler ended it for that.");
    if (largest) {
        finding_point_at(finding, largest);
        tell(&finding->evidence, "The largest process was %s, with %s.", tell_process(scene, largest),
             tell_size(scene, largest->record->peak_memory_bytes));
    } else {
        finding->node = totals ? g_strdup(totals->head.node) : NULL;
        finding->time_us = scene->state->ended_us;
    }
    tell_growth(scene, finding, 0, finding->time_us);
    tell_limit(scene, finding, totals);
}

void examine_any_memory_kill(const Scene *scene, Findings *findings)
{
    const Actor *victim = find_memory_victim(scene);
    const NodeTotalsRecord *totals = find_totals(scene, NULL);
    if (findings_have(findings, CODE_OUT_OF_MEMORY))
        return;
    if (victim)
        accuse_victim(scene, findings, victim);
    else if (scene->state->state == JOB_OUT_OF_MEMORY || (totals && totals->oom_kills > 0))
        accuse_job(scene, findings, totals);
}

void examine_fatal_memory_kill(const Scene *scene, Findings *findings)
{
    const Actor *victim = find_memory_victim(scene);
    if (!victim || scene->state->state == JOB_OUT_OF_MEMORY || !blame_was_made_good(scene, victim))
        examine_any_memory_kill(scene, findings);
}

Finding *diagnose_memory_refused(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const ProcessRecord *record = suspect->actor->record;
    if (!scene_match(scene, REFUSAL, suspect->complaint) ||
        scene_match(scene, "^(?:Value|Key|Type|Assertion|Attribute|Index|Name)Error", suspect->complaint) ||
        (record->outcome == PROCESS_KILLED && record->signal != SIGABRT))
        return NULL;
    Finding *finding = suspect_accuse(suspect, CODE_OUT_OF_MEMORY, NULL);
    gboolean is_gpus = scene_match(scene, "(?i)\\b(?:cuda|gpu|hip)", suspect->complaint) != NULL;
    tell(&finding->summary, "%s asked for more %smemory than it could get.",
         tell_subject(scene, suspect->actor), is_gpus ? "GPU " : "");
    suspect_quote(suspect, finding);
    if (is_gpus) {
        tell(&finding->advice, "Give the GPU less to hold at once, such as a smaller batch, or ask for one "
                               "with more memory. More main memory will not help.");
        return finding;
    }
    if (record->peak_memory_bytes > 0)
        tell(&finding->evidence, "It had reached %s.", tell_size(scene, record->peak_memory_bytes));
    tell(&finding->advice, "%s",
         scene_match(scene, "^(?:Exception in .*)?java\\.lang", suspect->complaint)
             ? "Raise Java's own limit with -Xmx, and ask for somewhat more memory than that."
             : "Check that the size it asked for is meant. If so, ask for more memory, and see that `ulimit "
               "-v` sets no lower limit.");
    return finding;
}
