#include "store/binding_steps.h"

gint64 time_bounded(gint64 time_us)
{
    return CLAMP(time_us, -G_MAXINT64 / 4, G_MAXINT64 / 4);
}

gint64 time_distance(gint64 time_us, gint64 start_us, gint64 end_us)
{
    gint64 before = time_bounded(start_us) - time_bounded(time_us);
    gint64 after = end_us == UNKNOWN ? 0 : time_bounded(time_us) - time_bounded(end_us);
    return MAX(0, MAX(before, after));
}

gboolean owners_differ(gint64 uid, gint64 other_uid)
{
    return uid != UNKNOWN && other_uid != UNKNOWN && uid != other_uid;
}

Attempt *attempt_new(JobStateRecord *state, gint64 queued_us)
{
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){state, time_bounded(queued_us)};
    return attempt;
}

Attempt *attempt_new_blank(const Binding *binding, JobState state, gint64 queued_us)
{
    JobStateRecord *record = record_new(RECORD_JOB_STATE);
    record->head.cluster = g_strdup(binding->cluster);
    record->head.job = g_strdup(binding->job);
    record->head.time_us = queued_us;
    record->attempt = 0;
    record->state = state;
    return attempt_new(record, queued_us);
}

static void attempt_free(void *pointer)
{
    Attempt *attempt = pointer;
    record_unref(attempt->state);
    g_free(attempt);
}

Generation *generation_add(Binding *binding, Attempt *first)
{
    Generation *generation = g_new(Generation, 1);
    *generation = (Generation){
        .attempts = g_ptr_array_new_with_free_func(attempt_free),
        .uid = first->state->uid,
        .submission = UNKNOWN,
    };
    g_ptr_array_add(generation->attempts, first);
    g_ptr_array_add(binding->generations, generation);
    return generation;
}

static void generation_free(void *pointer)
{
    Generation *generation = pointer;
    g_ptr_array_unref(generation->attempts);
    g_free(generation);
}

Attempt *generation_first(const Generation *generation)
{
    return generation->attempts->pdata[0];
}

Attempt *generation_last(const Generation *generation)
{
    return generation->attempts->pdata[generation->attempts->len - 1];
}

static void stay_clear(void *pointer)
{
    Stay *stay = pointer;
    g_free(stay->node);
    g_free(stay->scheduler);
}

static void spooled_clear(void *pointer)
{
    g_free(((Spooled *)pointer)->job);
}

static GArray *array_new(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

Binding *binding_new(const char *cluster, const char *job)
{
    Binding *binding = g_new(Binding, 1);
    *binding = (Binding){
        .cluster = g_strdup(cluster),
        .job = g_strdup(job),
        .states = record_batch_new(),
        .stays = array_new(sizeof(Stay), stay_clear),
        .submissions = array_new(sizeof(Spooled), spooled_clear),
        .borrowed = array_new(sizeof(Spooled), spooled_clear),
        .generations = g_ptr_array_new_with_free_func(generation_free),
    };
    return binding;
}

void binding_free(Binding *binding)
{
    g_free(binding->cluster);
    g_free(binding->job);
    g_ptr_array_unref(binding->states);
    g_array_unref(binding->stays);
    g_array_unref(binding->submissions);
    g_array_unref(binding->borrowed);
    g_ptr_array_unref(binding->generations);
    g_free(binding);
}

static int earliest_generation_first(const void *a, const void *b)
{
    return compare_numbers(generation_first(*(void *const *)a)->queued_us,
                           generation_first(*(void *const *)b)->queued_us);
}

/* An attempt that a later one has followed is over, even if its end was never told. */
static void finish_generation(Generation *generation, gboolean followed)
{
    if (uid_is_claim(generation->uid))
        generation->uid = UNKNOWN;
    for (guint i = 0; i < generation->attempts->len; i++) {
        JobStateRecord *state = ((Attempt *)generation->attempts->pdata[i])->state;
        gboolean requeued = i + 1 < generation->attempts->len;
        state->uid = generation->uid;
        if (requeued)
            state->requeued = TRUE;
        if ((requeued || followed) && (state->state == JOB_PENDING || state->state == JOB_RUNNING))
            state->state = JOB_UNKNOWN;
    }
}

void binding_solve(Binding *binding)
{
    bind_states(binding);
    bind_stays(binding);
    bind_submissions(binding);
    bind_imports(binding);
    g_ptr_array_sort(binding->generations, earliest_generation_first);

    gboolean followed = FALSE;
    for (guint i = binding->generations->len; i-- > 0;) {
        Generation *generation = binding->generations->pdata[i];
        finish_generation(generation, followed);
        followed |= !generation->placeholder && !generation->doubtful;
    }
}
