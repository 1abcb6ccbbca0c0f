#include "scheduler/gridengine/outcome.h"

#include <signal.h>

enum {
    LAST_BEFORE_THE_JOB = 11,
    THROUGH_SIGNAL = 17,
    MIGRATING = 24,
    RESCHEDULING = 25,
    APPLICATION_ERROR = 30,
    LIMIT_ENFORCED = 37,
    AFTER_JOB = 100,
    SIGNALLED = 128,
    EXIT_TO_RUN_AGAIN = 99,
};

typedef struct {
    gint64 code;
    const char *reason;
    JobState state; /* JOB_UNKNOWN if the exit status decides */
} Failure;

static const Failure failures[] = {
    {0, NULL},
    {8, "the prolog failed", JOB_FAILED},
    {10, "the parallel environment did not start", JOB_FAILED},
    {12, "the parallel environment was not stopped"},
    {13, "the parallel environment failed to stop"},
    {14, "the epilog was not run"},
    {15, "the epilog failed"},
    {16, "the processor set was not released"},
    {THROUGH_SIGNAL, NULL},
    {18, "the shepherd died", JOB_NODE_FAILURE},
    {19, "the shepherd left no exit status", JOB_NODE_FAILURE},
    {21, "the node did not know the job", JOB_NODE_FAILURE},
    {MIGRATING, "migrated", JOB_PREEMPTED},
    {RESCHEDULING, "rescheduled", JOB_PREEMPTED},
    {26, "an input or output file could not be opened", JOB_FAILED},
    {27, "the shell was not found", JOB_FAILED},
    {28, "the working directory could not be entered", JOB_FAILED},
    {APPLICATION_ERROR, "exit code 100 put the job in the error state", JOB_FAILED},
    {LIMIT_ENFORCED, "a limit of h_rt, h_cpu or h_vmem was enforced"},
    {AFTER_JOB, NULL},
};

static Failure find_failure(gint64 code)
{
    for (gsize i = 0; i < G_N_ELEMENTS(failures); i++) {
        if (failures[i].code == code)
            return failures[i];
    }
    return (Failure){code, code <= LAST_BEFORE_THE_JOB ? "the job could not be started" : NULL, JOB_FAILED};
}

static gboolean reached(gint64 used, gint64 limit)
{
    return limit != UNKNOWN && used != UNKNOWN && used >= limit;
}

/* Older releases give a limit no code of its own. Nothing tells qdel from another SIGKILL. */
static JobState judge_kill(const GridengineEnd *end, const JobStateRecord *state)
{
    gint64 ran_us = state->started_us == UNKNOWN ? UNKNOWN : state->ended_us - state->started_us;
    if (end->deleted)
        return JOB_CANCELLED;
    if (reached(ran_us, state->time_limit_us))
        return JOB_TIMEOUT;
    if (end->failed == LIMIT_ENFORCED)
        return reached(end->virtual_bytes, state->memory_bytes) ? JOB_OUT_OF_MEMORY : JOB_TIMEOUT;
    if (state->signal == SIGXCPU)
        return JOB_TIMEOUT;
    return state->signal == SIGKILL ? JOB_CANCELLED : JOB_FAILED;
}

void gridengine_judge(const GridengineEnd *end, JobStateRecord *state)
{
    Failure failure = find_failure(end->failed);
    gboolean killed =
        end->failed == THROUGH_SIGNAL || end->failed == LIMIT_ENFORCED || end->failed == AFTER_JOB;
    gboolean again = end->failed == MIGRATING || end->failed == RESCHEDULING;
    gboolean has_status = !failure.state || again || end->failed == APPLICATION_ERROR;
    if ((killed || again) && end->exit_status > SIGNALLED && end->exit_status < SIGNALLED + NSIG)
        state->signal = end->exit_status - SIGNALLED;
    else if (has_status && (!killed || end->exit_status))
        state->exit_code = end->exit_status;

    if (killed || end->deleted)
        state->state = judge_kill(end, state);
    else if (failure.state)
        state->state = state->exit_code == EXIT_TO_RUN_AGAIN ? JOB_FAILED : failure.state;
    else
        state->state = end->exit_status == 0 ? JOB_COMPLETED : JOB_FAILED;
    state->requeued = again ? TRUE : failure.state ? UNKNOWN : FALSE;
    state->reason = g_strdup(failure.reason);
    state->scheduler_state = g_strdup_printf("failed=%" G_GINT64_FORMAT, end->failed);
}
