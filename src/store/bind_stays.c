/* Gives each stay an attempt: one that the scheduler told of, a missing earlier one, or a placeholder. */
#include "base/list.h"
#include "store/binding_steps.h"

/* Two agents that see one event of the kernel agree more closely than a job can leave a node and return. */
#define TWINS_WITHIN_US (2 * MILLISECOND_US)

/* Stays of one user, close in time, that fit no known attempt. */
typedef struct {
    GPtrArray *stays;
    gint64 uid;
    gint64 first_us;
    gint64 last_us; /* the latest start or end */
    gboolean open;  /* one of them has not ended */
} Visit;

static gboolean has_started(const Attempt *attempt)
{
    return attempt->state->started_us != UNKNOWN && attempt->state->state != JOB_PENDING;
}

static gint64 start_of(const Attempt *attempt)
{
    return has_started(attempt) ? time_bounded(attempt->state->started_us) : attempt->queued_us;
}

/* If its end was never told, it was over when the id was next queued or spooled. */
static gint64 end_of(const Binding *binding, const Generation *generation, guint index)
{
    const Attempt *attempt = generation->attempts->pdata[index];
    if (attempt->state->ended_us != UNKNOWN)
        return time_bounded(attempt->state->ended_us) + SECOND_US - 1;
    if (index + 1 < generation->attempts->len)
        return start_of(generation->attempts->pdata[index + 1]) + SECOND_US - 1;
    gint64 end_us = G_MAXINT64;
    for (guint i = 0; i < binding->generations->len; i++) {
        const Generation *other = binding->generations->pdata[i];
        if (!other->doubtful && generation_first(other)->queued_us > attempt->queued_us)
            end_us = MIN(end_us, generation_first(other)->queued_us);
    }
    for (guint i = 0; i < binding->submissions->len; i++) {
        gint64 spooled_us = g_array_index(binding->submissions, Spooled, i).time_us;
        if (spooled_us > start_of(attempt) + BINDING_SLACK_US)
            end_us = MIN(end_us, spooled_us);
    }
    return end_us;
}

/* How many attempts just before this one the scheduler never told of. */
static gint64 missing_before(const Generation *generation, guint index)
{
    const Attempt *attempt = generation->attempts->pdata[index];
    const Attempt *previous = index > 0 ? generation->attempts->pdata[index - 1] : NULL;
    return attempt->state->attempt - (previous ? previous->state->attempt + 1 : 0);
}

static gboolean precedes(const Stay *stay, const Attempt *attempt)
{
    gboolean over = stay->ended_us != UNKNOWN && stay->ended_us < start_of(attempt);
    return stay->first_seen_us < (over ? start_of(attempt) : attempt->queued_us) - ROUNDING_US;
}

typedef struct {
    Generation *generation;
    Attempt *attempt;
    gint64 distance;
    gboolean contested; /* a job of another user is within reach too */
} Fit;

static void consider(Fit *fit, Generation *generation, Attempt *attempt, gint64 distance)
{
    if (fit->attempt) {
        fit->contested |= fit->generation->uid != generation->uid;
        int order = FIRST_DIFFERENCE(compare_numbers(distance, fit->distance),
                                     generation->doubtful - fit->generation->doubtful,
                                     has_started(fit->attempt) - has_started(attempt));
        if (order > 0)
            return;
    }
    *fit = (Fit){generation, attempt, distance, fit->contested};
}

/* Where the owners cannot be compared, time alone must leave no doubt. */
static Fit find_fit(const Binding *binding, const Stay *stay)
{
    Fit fit = {0};
    for (guint g = 0; g < binding->generations->len; g++) {
        Generation *generation = binding->generations->pdata[g];
        gboolean owners_known = generation->uid != UNKNOWN && stay->uid != UNKNOWN;
        gint64 slack_us = owners_known ? BINDING_SLACK_US : ROUNDING_US;
        for (guint i = 0;
             !owners_differ(generation->uid, uid_named(stay->uid)) && i < generation->attempts->len; i++) {
            Attempt *attempt = generation->attempts->pdata[i];
            gint64 distance =
                time_distance(stay->first_seen_us, start_of(attempt), end_of(binding, generation, i));
            if (distance <= slack_us && !(missing_before(generation, i) > 0 && precedes(stay, attempt)))
                consider(&fit, generation, attempt, distance);
        }
    }
    return fit;
}

static gboolean bind_to_known(const Binding *binding, Stay *stay)
{
    Fit fit = find_fit(binding, stay);
    if (!fit.attempt || (stay->uid == UNKNOWN && fit.contested))
        return FALSE;
    stay->attempt = fit.attempt;
    if (uid_is_proven(stay->uid)) {
        fit.generation->uid = stay->uid;
        fit.generation->doubtful = FALSE;
    }
    return TRUE;
}

static void visit_free(void *pointer)
{
    Visit *visit = pointer;
    g_ptr_array_unref(visit->stays);
    g_free(visit);
}

/* Stays come in order of time, so only a user's latest visit can take one. */
static Visit *find_visit(GPtrArray *visits, GHashTable *latest, const Stay *stay)
{
    Visit *visit = g_hash_table_lookup(latest, &stay->uid);
    if (visit && time_bounded(stay->first_seen_us) <=
                     visit->last_us + (visit->open ? REQUEUE_REACH_US : BINDING_SLACK_US))
        return visit;
    visit = g_new(Visit, 1);
    *visit = (Visit){g_ptr_array_new(), stay->uid, time_bounded(stay->first_seen_us), UNKNOWN, FALSE};
    g_ptr_array_add(visits, visit);
    g_hash_table_replace(latest, &visit->uid, visit);
    return visit;
}

static void visit_add(Visit *visit, Stay *stay)
{
    g_ptr_array_add(visit->stays, stay);
    visit->last_us = MAX(visit->last_us, time_bounded(MAX(stay->first_seen_us, stay->ended_us)));
    visit->open |= stay->ended_us == UNKNOWN;
}

static Attempt *attempt_from_visit(const Binding *binding, const Visit *visit)
{
    Attempt *attempt = attempt_new_blank(binding, visit->open ? JOB_RUNNING : JOB_UNKNOWN, visit->first_us);
    attempt->state->uid = visit->uid;
    attempt->state->started_us = visit->first_us;
    attempt->state->ended_us = visit->open ? UNKNOWN : visit->last_us;
    for (guint i = 0; i < visit->stays->len; i++)
        ((Stay *)visit->stays->pdata[i])->attempt = attempt;
    return attempt;
}

/* What a requeue does not change. */
static void inherit(JobStateRecord *earlier, const JobStateRecord *later)
{
    earlier->attempt = later->attempt - 1;
    earlier->alias = g_strdup(later->alias);
    earlier->submission_job = g_strdup(later->submission_job);
    earlier->name = g_strdup(later->name);
    earlier->user = g_strdup(later->user);
    earlier->account = g_strdup(later->account);
    earlier->directory = g_strdup(later->directory);
}

static gboolean fill_missing_attempt(const Binding *binding, Generation *generation, const Visit *visit)
{
    guint index = 0;
    while (index < generation->attempts->len &&
           start_of(generation->attempts->pdata[index]) <= visit->first_us)
        index++;
    if (index == generation->attempts->len || missing_before(generation, index) <= 0)
        return FALSE;
    const Attempt *later = generation->attempts->pdata[index];
    if (later->queued_us - visit->last_us > REQUEUE_REACH_US)
        return FALSE;
    Attempt *attempt = attempt_from_visit(binding, visit);
    inherit(attempt->state, later->state);
    g_ptr_array_insert(generation->attempts, index, attempt);
    generation->doubtful = FALSE;
    return TRUE;
}

/* Only the first `told` generations are the scheduler's, and can lack an attempt. */
static void bind_visit(Binding *binding, guint told, const Visit *visit)
{
    for (guint i = 0; visit->uid != UNKNOWN && i < told; i++) {
        Generation *generation = binding->generations->pdata[i];
        gboolean vouched = !generation->doubtful || !uid_is_claim(visit->uid);
        if (vouched && generation->uid == uid_named(visit->uid) &&
            fill_missing_attempt(binding, generation, visit))
            return;
    }
    generation_add(binding, attempt_from_visit(binding, visit))->placeholder = TRUE;
}

/* The nodes say where it ran, if the scheduler did not. */
static void fill_from_stays(void *attempt, void *its_stays, G_GNUC_UNUSED void *unused)
{
    JobStateRecord *state = ((const Attempt *)attempt)->state;
    const GPtrArray *stays = its_stays;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) nodes = g_string_new(NULL);
    for (guint i = 0; i < stays->len; i++) {
        const Stay *stay = stays->pdata[i];
        if (!state->scheduler)
            state->scheduler = g_strdup(stay->scheduler);
        if (!state->nodes && g_hash_table_add(seen, stay->node))
            list_append(nodes, stay->node);
    }
    if (nodes->len > 0)
        state->nodes = g_string_free_to_bytes(g_steal_pointer(&nodes));
}

static void fill_attempts(const Binding *binding)
{
    g_autoptr(GHashTable) stays_of =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < binding->stays->len; i++) {
        Stay *stay = &g_array_index(binding->stays, Stay, i);
        if (!stay->attempt)
            continue;
        if (!g_hash_table_contains(stays_of, stay->attempt))
            g_hash_table_insert(stays_of, (void *)stay->attempt, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(stays_of, stay->attempt), stay);
    }
    g_hash_table_foreach(stays_of, fill_from_stays, NULL);
}

/* Where nodes share a machine with the controller, its agent sees their jobs as well as theirs do. Counting
 * both would double all figures. Only a stay with a proven owner displaces another, so a forged one hides
 * none. */
static void drop_twins(const Binding *binding)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < binding->stays->len; i++) {
        Stay *stay = &g_array_index(binding->stays, Stay, i);
        Stay *earlier = g_hash_table_lookup(latest, stay->node);
        gboolean twins = earlier && earlier->attempt == stay->attempt &&
                         time_distance(stay->first_seen_us, earlier->first_seen_us, earlier->first_seen_us) <
                             TWINS_WITHIN_US;
        if (twins && uid_is_proven(earlier->uid)) {
            stay->attempt = NULL;
            continue;
        }
        if (twins && uid_is_proven(stay->uid))
            earlier->attempt = NULL;
        g_hash_table_insert(latest, stay->node, stay);
    }
}

void bind_stays(Binding *binding)
{
    if (binding->stays->len == 0)
        return;
    g_autoptr(GPtrArray) visits = g_ptr_array_new_with_free_func(visit_free);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_int64_hash, g_int64_equal);
    guint told = binding->generations->len;
    for (guint i = 0; i < binding->stays->len; i++) {
        Stay *stay = &g_array_index(binding->stays, Stay, i);
        if (!stay_is_imported(stay) && !bind_to_known(binding, stay))
            visit_add(find_visit(visits, latest, stay), stay);
    }
    for (guint i = visits->len; i-- > 0;) /* the latest takes the highest missing number */
        bind_visit(binding, told, visits->pdata[i]);
    drop_twins(binding);
    fill_attempts(binding);
}
