/* Merges what the scheduler's sources said into attempts, and chains the attempts into generations. */
#include "store/binding_steps.h"

static gint64 queued_time(const JobStateRecord *state)
{
    if (state->submitted_us != UNKNOWN)
        return time_bounded(state->submitted_us);
    return time_bounded(state->started_us != UNKNOWN ? state->started_us : state->head.time_us);
}

static int compare_in_time(const JobStateRecord *a, const JobStateRecord *b)
{
    return FIRST_DIFFERENCE(compare_numbers(queued_time(a), queued_time(b)),
                            compare_numbers(a->attempt, b->attempt),
                            compare_numbers(a->submitted_us, b->submitted_us));
}

static int earliest_first(const void *a, const void *b)
{
    return compare_in_time(*(void *const *)a, *(void *const *)b);
}

/* Within a source, those that count attempts come first, so that the others can find them. */
static int most_trusted_first(const void *first, const void *second)
{
    const JobStateRecord *a = *(void *const *)first, *b = *(void *const *)second;
    return FIRST_DIFFERENCE(compare_numbers(b->source, a->source),
                            (a->attempt == UNKNOWN) - (b->attempt == UNKNOWN), compare_in_time(a, b));
}

static gboolean name_other_owners(const JobStateRecord *a, const JobStateRecord *b)
{
    if (a->uid != UNKNOWN && b->uid != UNKNOWN)
        return a->uid != b->uid;
    return a->user && b->user && !g_str_equal(a->user, b->user);
}

static gboolean is_from_log(const JobStateRecord *state)
{
    return state->source <= STATE_FROM_LOG;
}

static gboolean knows_outcome(const JobStateRecord *state)
{
    return state->ended_us != UNKNOWN && state->state != JOB_UNKNOWN && state->state != UNKNOWN;
}

/* Of the merged attempts with the same submit time, the one that `state` speaks of. */
static JobStateRecord *find_same_attempt(const RecordBatch *merged, const JobStateRecord *state)
{
    JobStateRecord *best = NULL;
    gint64 best_distance = G_MAXINT64;
    for (guint i = 0; i < merged->len; i++) {
        JobStateRecord *other = merged->pdata[i];
        gboolean counted = state->attempt != UNKNOWN && other->attempt != UNKNOWN;
        if (queued_time(other) != queued_time(state) || (counted && other->attempt != state->attempt))
            continue;
        gint64 distance = ABS(time_bounded(state->started_us) - time_bounded(other->started_us));
        if (distance < best_distance) {
            best = other;
            best_distance = distance;
        }
    }
    return best;
}

/* An id cannot be given out again while its job lives, so a log line that says so is forged. */
static gboolean is_contradicted(const RecordBatch *merged, const JobStateRecord *state)
{
    for (guint i = 0; is_from_log(state) && i < merged->len; i++) {
        const JobStateRecord *other = merged->pdata[i];
        gint64 alive_us = other->ended_us != UNKNOWN ? other->ended_us : other->head.time_us;
        if (!is_from_log(other) && name_other_owners(state, other) &&
            queued_time(state) >= queued_time(other) && queued_time(state) < alive_us)
            return TRUE;
    }
    return FALSE;
}

static void replace_text(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdup(value);
}

/* How an attempt ended is told by one source, never pieced together from two. */
static void copy_outcome(JobStateRecord *to, const JobStateRecord *from)
{
    to->state = from->state;
    to->requeued = from->requeued;
    to->exit_code = from->exit_code;
    to->signal = from->signal;
    to->ended_us = from->ended_us;
    replace_text(&to->scheduler_state, from->scheduler_state);
    replace_text(&to->reason, from->reason);
}

/* What a waiting job was said to be is overtaken by what it became. */
static void copy_start(JobStateRecord *to, const JobStateRecord *from)
{
    to->started_us = from->started_us;
    if (from->alias)
        replace_text(&to->alias, from->alias);
    if (from->nodes)
        g_clear_pointer(&to->nodes, g_bytes_unref);
}

static void merge_lesser(JobStateRecord *trusted, const JobStateRecord *lesser)
{
    auto_record JobStateRecord *before = record_copy(trusted);
    gboolean overtaken = !knows_outcome(trusted) && knows_outcome(lesser);
    if (overtaken && (trusted->state == JOB_PENDING || trusted->started_us == UNKNOWN))
        copy_start(trusted, lesser);
    record_fill(trusted, lesser);
    copy_outcome(trusted, overtaken ? lesser : before);
    trusted->head.time_us = MAX(trusted->head.time_us, lesser->head.time_us);
    if (before->source == STATE_FROM_QUEUE) /* which knows when there is no submission */
        replace_text(&trusted->submission_job, before->submission_job);
    if (is_from_log(lesser) && !is_from_log(before))
        trusted->uid = before->uid;
}

static RecordBatch *merge_sources(RecordBatch *states)
{
    RecordBatch *merged = record_batch_new();
    g_ptr_array_sort(states, most_trusted_first);
    for (guint i = 0; i < states->len; i++) {
        const JobStateRecord *state = states->pdata[i];
        if (state->source == STATE_FROM_IMPORT)
            continue;
        JobStateRecord *same = find_same_attempt(merged, state);
        if (same && !name_other_owners(same, state))
            merge_lesser(same, state);
        else if (!same && !is_contradicted(merged, state))
            g_ptr_array_add(merged, record_copy(state));
    }
    g_ptr_array_sort(merged, earliest_first);
    return merged;
}

/* Where an owner is unknown, only a stated requeue ties two attempts together. */
static Generation *latest_of_owner(const Binding *binding, const JobStateRecord *state)
{
    for (guint i = binding->generations->len; i-- > 0;) {
        Generation *generation = binding->generations->pdata[i];
        const JobStateRecord *last = generation_last(generation)->state;
        if (!owners_differ(generation->uid, state->uid) && !name_other_owners(last, state) &&
            (generation->uid == state->uid || last->requeued == TRUE))
            return generation;
    }
    return NULL;
}

static gboolean follows(const JobStateRecord *state, const JobStateRecord *previous)
{
    if (time_distance(queued_time(state), queued_time(previous), previous->ended_us) > REQUEUE_REACH_US)
        return FALSE;
    return state->attempt == UNKNOWN ? previous->requeued == TRUE : state->attempt > previous->attempt;
}

/* A requeue raises the count at once, and may renew the submit time only when the nodes are free. */
static gboolean restates(const JobStateRecord *state, const JobStateRecord *previous)
{
    return state->attempt > 0 && state->attempt == previous->attempt && previous->state == JOB_PENDING;
}

/* Takes over the state. */
static void chain(Binding *binding, JobStateRecord *state)
{
    Generation *generation = latest_of_owner(binding, state);
    const JobStateRecord *previous = generation ? generation_last(generation)->state : NULL;
    Attempt *attempt = attempt_new(state, queued_time(state));
    if (previous && restates(state, previous)) {
        g_ptr_array_remove_index(generation->attempts, generation->attempts->len - 1);
        g_ptr_array_add(generation->attempts, attempt);
    } else if (previous && follows(state, previous)) {
        state->attempt = MAX(state->attempt, previous->attempt + 1);
        g_ptr_array_add(generation->attempts, attempt);
    } else {
        state->attempt = MAX(state->attempt, 0);
        generation = generation_add(binding, attempt);
        generation->doubtful = TRUE;
    }
    generation->doubtful &= is_from_log(state);
    if (generation->uid == UNKNOWN && generation->doubtful == is_from_log(state))
        generation->uid = state->uid;
}

void bind_states(Binding *binding)
{
    g_autoptr(RecordBatch) merged = merge_sources(binding->states);
    for (guint i = 0; i < merged->len; i++) {
        JobStateRecord *state = record_ref(merged->pdata[i]);
        if (state->state < JOB_UNKNOWN || state->state > JOB_NODE_FAILURE)
            state->state = JOB_UNKNOWN;
        state->attempt = MIN(state->attempt, G_MAXINT32);
        chain(binding, state);
    }
}
