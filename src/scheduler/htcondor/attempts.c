#include "scheduler/htcondor/attempts.h"

#include "base/clock.h"

enum {
    HOLD_BY_USER = 1,
    HOLD_OUT_OF_RESOURCES = 34,
    HOLD_JOB_DURATION = 46,
    HOLD_EXECUTE_DURATION = 47,
    RESOURCE_DISK = 104, /* a subcode */
};

static const char *const status_names[] = {
    [STATUS_IDLE] = "Idle",           [STATUS_RUNNING] = "Running",
    [STATUS_REMOVED] = "Removed",     [STATUS_COMPLETED] = "Completed",
    [STATUS_HELD] = "Held",           [STATUS_TRANSFERRING] = "TransferringOutput",
    [STATUS_SUSPENDED] = "Suspended",
};

typedef struct {
    Progress *progress;
    const ClassAd *ad;
    const JobStateRecord *job;
    RecordBatch *states;
    JobStatus status;
} Look;

static gint64 counter(const ClassAd *ad, const char *name)
{
    return CLAMP(classad_number(ad, name, 1), 0, G_MAXINT32);
}

static gint64 date(const ClassAd *ad, const char *name)
{
    gint64 time_us = classad_number(ad, name, SECOND_US);
    return time_us > 0 ? time_us : UNKNOWN;
}

static gboolean is_running(JobStatus status)
{
    return status == STATUS_RUNNING || status == STATUS_TRANSFERRING || status == STATUS_SUSPENDED;
}

static JobStateRecord *add_state(const Look *look, JobState state, JobStatus status)
{
    JobStateRecord *record = record_copy(look->job);
    record->attempt = look->progress->attempt;
    record->state = state;
    record->scheduler_state = g_strdup(status_names[status]);
    if (look->progress->phase == PHASE_RUNNING) {
        record->started_us = look->progress->started_us;
        record->nodes = job_ad_nodes(look->ad);
    }
    g_ptr_array_add(look->states, record);
    return record;
}

/* The counters also rise when a restarted schedd reconnects to a running job, but its start stays. When a
 * claim is reused they rise just before the job is marked as running. */
static gint64 note_start(const Look *look)
{
    Progress *progress = look->progress;
    gint64 runs = MAX(counter(look->ad, "JobRunCount"), counter(look->ad, "NumShadowStarts"));
    gint64 started_us = date(look->ad, "JobCurrentStartDate");
    if (runs <= progress->runs || started_us == UNKNOWN ||
        (look->status == STATUS_IDLE && classad_expression(look->ad, "RemoteHost")))
        return 0;
    gint64 skipped = classad_expression(look->ad, "JobLastStartDate") ? runs - progress->runs - 1 : 0;
    gboolean was_running = progress->phase == PHASE_RUNNING;
    progress->runs = runs;
    if (was_running && started_us == progress->started_us)
        return 0;
    progress->attempt += skipped + (progress->phase != PHASE_WAITING);
    progress->phase = PHASE_RUNNING;
    progress->started_us = started_us;
    return skipped + was_running;
}

/* ExitStatus is always 0. */
static void tell_exit(JobStateRecord *state, const ClassAd *ad)
{
    if (classad_boolean(ad, "ExitBySignal", FALSE)) {
        state->state = JOB_FAILED;
        state->signal = classad_number(ad, "ExitSignal", 1);
    } else if ((state->exit_code = classad_number(ad, "ExitCode", 1)) != UNKNOWN) {
        state->state = state->exit_code == 0 ? JOB_COMPLETED : JOB_FAILED;
    }
}

/* A release or a removal renames the attributes. */
static void tell_hold(JobStateRecord *state, const ClassAd *ad, gboolean still_held)
{
    gint64 code = classad_number(ad, still_held ? "HoldReasonCode" : "LastHoldReasonCode", 1);
    gint64 subcode = classad_number(ad, still_held ? "HoldReasonSubCode" : "LastHoldReasonSubCode", 1);
    state->reason = job_ad_text(ad, still_held ? "HoldReason" : "LastHoldReason");
    if (code == HOLD_OUT_OF_RESOURCES && subcode != RESOURCE_DISK)
        state->state = JOB_OUT_OF_MEMORY;
    else if (code == HOLD_JOB_DURATION || code == HOLD_EXECUTE_DURATION)
        state->state = JOB_TIMEOUT;
    else
        state->state = code == HOLD_BY_USER ? JOB_CANCELLED : JOB_FAILED;
}

/* The status that the job took on when it stopped running. It may have moved on since. */
static JobStatus status_at_end(const Look *look)
{
    gint64 last = classad_number(look->ad, "LastJobStatus", 1);
    return look->status != STATUS_COMPLETED && (last == STATUS_IDLE || last == STATUS_HELD) ? (JobStatus)last
                                                                                            : look->status;
}

static gint64 time_of_end(const Look *look, JobStatus status)
{
    gint64 started_us = look->progress->started_us;
    gint64 entered_us = known_max(date(look->ad, "EnteredCurrentStatus"), started_us);
    gint64 lasted_us = classad_number(look->ad, "LastRemoteWallClockTime", SECOND_US);
    return status != look->status && lasted_us >= 0 ? MIN(started_us + lasted_us, entered_us) : entered_us;
}

static void tell_outcome(const Look *look, JobStateRecord *state, JobStatus status)
{
    gint64 vacated_us = date(look->ad, "LastVacateTime");
    gboolean exited = counter(look->ad, "NumJobCompletions") > look->progress->completions &&
                      vacated_us <= state->started_us;
    if (status == STATUS_REMOVED) {
        state->state = JOB_CANCELLED;
        state->reason = job_ad_text(look->ad, "RemoveReason");
    } else if (status == STATUS_HELD) {
        tell_hold(state, look->ad, look->status == STATUS_HELD);
        if (exited && state->state == JOB_FAILED)
            tell_exit(state, look->ad);
    } else if (status == STATUS_COMPLETED || exited) {
        tell_exit(state, look->ad);
    } else if (vacated_us >= state->started_us) {
        state->state = JOB_PREEMPTED;
        state->reason = job_ad_text(look->ad, "VacateReason");
    }
}

static void begin_waiting(Progress *progress)
{
    progress->phase = PHASE_WAITING;
    progress->attempt++;
}

static void end_run(const Look *look)
{
    Progress *progress = look->progress;
    JobStatus status = status_at_end(look);
    JobStateRecord *state = add_state(look, JOB_UNKNOWN, status);
    state->ended_us = time_of_end(look, status);
    state->requeued = status == STATUS_IDLE || look->status == STATUS_IDLE;
    tell_outcome(look, state, status);
    progress->completions = counter(look->ad, "NumJobCompletions");
    if (status == STATUS_IDLE)
        begin_waiting(progress);
    else
        progress->phase = status == STATUS_HELD ? PHASE_HELD : PHASE_OVER;
}

static void tell_waiting(const Look *look)
{
    if (look->status == STATUS_IDLE || look->status == STATUS_HELD) {
        JobStateRecord *state = add_state(look, JOB_PENDING, look->status);
        state->reason = look->status == STATUS_HELD ? job_ad_text(look->ad, "HoldReason") : NULL;
    } else if (!is_running(look->status)) {
        JobStateRecord *state = add_state(look, JOB_UNKNOWN, look->status);
        state->ended_us = known_max(date(look->ad, "EnteredCurrentStatus"), state->submitted_us);
        state->requeued = FALSE;
        tell_outcome(look, state, look->status);
        look->progress->phase = PHASE_OVER;
    }
}

gint64 attempts_advance(Progress *progress, const ClassAd *ad, const JobStateRecord *job, RecordBatch *states)
{
    gint64 status = classad_number(ad, "JobStatus", 1);
    if (status < STATUS_IDLE || status > STATUS_SUSPENDED)
        return 0;
    Look look = {progress, ad, job, states, (JobStatus)status};
    gint64 unseen = note_start(&look);
    if (progress->phase == PHASE_RUNNING && is_running(look.status))
        add_state(&look, JOB_RUNNING, look.status);
    else if (progress->phase == PHASE_RUNNING)
        end_run(&look);

    if (progress->phase == PHASE_HELD && status == STATUS_IDLE)
        begin_waiting(progress);
    else if (progress->phase == PHASE_HELD && (status == STATUS_REMOVED || status == STATUS_COMPLETED))
        progress->phase = PHASE_OVER;
    if (progress->phase == PHASE_WAITING)
        tell_waiting(&look);
    return unseen;
}
