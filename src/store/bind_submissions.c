/* Gives each generation its script and environment. The spool does not say who submitted, so this decides
 * who may read them: in doubt, nobody but the administrators. */
#include "store/binding_steps.h"

static const char *submission_job_of(const Binding *binding, const Generation *generation)
{
    if (generation->placeholder)
        return binding->job;
    for (guint i = 0; i < generation->attempts->len; i++) {
        const Attempt *attempt = generation->attempts->pdata[i];
        if (attempt->state->submission_job)
            return attempt->state->submission_job;
    }
    return NULL;
}

static gboolean claims(const Binding *binding, const Generation *generation, const Spooled *spooled)
{
    return g_strcmp0(submission_job_of(binding, generation), spooled->job) == 0;
}

/* Negative if it was spooled after the generation began. */
static gint64 age_at(const Generation *generation, const Spooled *spooled)
{
    return generation_first(generation)->queued_us - time_bounded(spooled->time_us);
}

static gint64 distance_to(const Generation *generation, const Spooled *spooled)
{
    return ABS(age_at(generation, spooled));
}

/* A stay that anyone with a node's token can forge must not be nearer than the job that was submitted then.
 */
static gint64 remoteness(const Generation *generation, const Spooled *spooled)
{
    gboolean forgeable = generation->placeholder && !uid_is_proven(generation->uid);
    return MAX(distance_to(generation, spooled), forgeable ? ROUNDING_US + 1 : 0);
}

static Generation *nearest_claimant(const Binding *binding, const Spooled *spooled, gboolean doubtful)
{
    Generation *best = NULL;
    for (guint i = 0; i < binding->generations->len; i++) {
        Generation *generation = binding->generations->pdata[i];
        gint64 limit = best ? remoteness(best, spooled) : BINDING_SLACK_US;
        if (generation->doubtful == doubtful && claims(binding, generation, spooled) &&
            remoteness(generation, spooled) <= limit)
            best = generation;
    }
    return best;
}

/* An id cannot be given out while its job lives. So this is the same submission with another time, as after
 * a copy of the spool. */
static Generation *find_living_owner(const Binding *binding, const Spooled *spooled)
{
    for (guint i = 0; i < binding->generations->len; i++) {
        Generation *generation = binding->generations->pdata[i];
        const JobStateRecord *last = generation_last(generation)->state;
        gboolean queued = last->state == JOB_PENDING || last->state == JOB_RUNNING;
        gint64 alive_us = queued ? last->head.time_us : last->ended_us;
        if (!generation->placeholder && !generation->doubtful && claims(binding, generation, spooled) &&
            age_at(generation, spooled) <= 0 && spooled->time_us <= alive_us)
            return generation;
    }
    return NULL;
}

static gint64 last_heard_of(const Generation *generation)
{
    gint64 time_us = UNKNOWN;
    for (guint i = 0; i < generation->attempts->len; i++) {
        const Attempt *attempt = generation->attempts->pdata[i];
        time_us = known_max(time_us, known_max(attempt->queued_us, attempt->state->head.time_us));
    }
    return time_bounded(time_us);
}

/* Whether the nodes or the scheduler tell of another user under this id at about that time. A node's spool
 * has a script from the job's start, which can be long after its submission. */
static gboolean has_rival(const Binding *binding, const Generation *claimant, const Spooled *spooled)
{
    for (guint i = 0; i < binding->generations->len; i++) {
        const Generation *other = binding->generations->pdata[i];
        if (owners_differ(other->uid, claimant->uid) && age_at(other, spooled) <= REQUEUE_REACH_US &&
            last_heard_of(other) >= time_bounded(spooled->time_us) - REQUEUE_REACH_US)
            return TRUE;
    }
    return FALSE;
}

/* The generation that a submission of this id belongs to, if any. */
static Generation *find_owner(const Binding *binding, Spooled *spooled)
{
    Generation *trusted = nearest_claimant(binding, spooled, FALSE);
    Generation *doubtful = nearest_claimant(binding, spooled, TRUE);
    if (!doubtful)
        return trusted;
    if (trusted && distance_to(trusted, spooled) <= MAX(distance_to(doubtful, spooled), ROUNDING_US))
        return trusted;
    Generation *living = trusted ? NULL : find_living_owner(binding, spooled);
    if (living && living->uid != doubtful->uid)
        return living;
    if (trusted ? trusted->uid == doubtful->uid : !has_rival(binding, doubtful, spooled))
        return doubtful;
    spooled->uid = BINDING_DISPUTED;
    return NULL;
}

/* A requeue renews the submit time, so with the first attempt unseen the submission is older by any amount.
 */
static gboolean reaches_back(const Generation *generation, const Spooled *spooled)
{
    const JobStateRecord *first = generation_first(generation)->state;
    gint64 age = age_at(generation, spooled);
    return !generation->placeholder && !generation->doubtful && age >= 0 && age <= REQUEUE_REACH_US &&
           (first->attempt > 0 || (first->submitted_us == UNKNOWN && generation->attempts->len > 1));
}

/* The first generation to begin after the last submission before it, if it lost sight of its beginning. */
static Generation *find_requeued_owner(const Binding *binding, const Spooled *spooled, const Spooled *next)
{
    Generation *first = NULL;
    for (guint i = 0; i < binding->generations->len; i++) {
        Generation *generation = binding->generations->pdata[i];
        gint64 age = age_at(generation, spooled);
        if (age >= -BINDING_SLACK_US && (!first || age < age_at(first, spooled)))
            first = generation;
    }
    if (!first || (next && age_at(first, next) >= -BINDING_SLACK_US))
        return NULL;
    return claims(binding, first, spooled) && reaches_back(first, spooled) ? first : NULL;
}

/* The later components of a heterogeneous job are spooled with stubs, and show the first one's script. */
static gboolean is_stub(const Binding *binding, const Spooled *spooled)
{
    for (guint i = 0; i < binding->generations->len; i++) {
        const Generation *generation = binding->generations->pdata[i];
        if (!generation->doubtful && submission_job_of(binding, generation) &&
            !claims(binding, generation, spooled) && distance_to(generation, spooled) <= BINDING_SLACK_US)
            return TRUE;
    }
    return FALSE;
}

static void add_placeholder(Binding *binding, const Spooled *spooled)
{
    Attempt *attempt = attempt_new_blank(binding, JOB_PENDING, spooled->time_us);
    attempt->state->submitted_us = spooled->time_us;
    attempt->state->submission_job = g_strdup(spooled->job);
    Generation *generation = generation_add(binding, attempt);
    generation->placeholder = TRUE;
    generation->submission = spooled->id;
}

static void attach(Generation *generation, Spooled *spooled)
{
    generation->submission = spooled->id;
    spooled->uid = uid_is_claim(generation->uid) ? UNKNOWN : generation->uid;
    if (generation->placeholder) {
        JobStateRecord *state = generation_first(generation)->state;
        state->submitted_us = spooled->time_us;
        state->submission_job = g_strdup(spooled->job);
    }
}

/* Of the submissions that point to one generation, it takes the nearest. */
static gboolean is_nearest(const GArray *submissions, Generation *const *owners, guint index)
{
    gint64 distance = distance_to(owners[index], &g_array_index(submissions, Spooled, index));
    for (guint i = 0; i < submissions->len; i++) {
        if (owners[i] == owners[index] &&
            distance_to(owners[i], &g_array_index(submissions, Spooled, i)) < distance)
            return FALSE;
    }
    return owners[index]->submission == UNKNOWN;
}

static void bind_own(Binding *binding)
{
    GArray *submissions = binding->submissions;
    g_autofree Generation **owners = g_new(Generation *, submissions->len);
    for (guint i = 0; i < submissions->len; i++) {
        Spooled *spooled = &g_array_index(submissions, Spooled, i);
        spooled->uid = UNKNOWN;
        owners[i] = find_owner(binding, spooled);
        if (!owners[i] && spooled->uid != BINDING_DISPUTED)
            owners[i] = find_living_owner(binding, spooled);
        if (!owners[i] && spooled->uid != BINDING_DISPUTED)
            owners[i] = find_requeued_owner(binding, spooled, i + 1 < submissions->len ? spooled + 1 : NULL);
    }
    for (guint i = 0; i < submissions->len; i++) {
        Spooled *spooled = &g_array_index(submissions, Spooled, i);
        if (owners[i] && is_nearest(submissions, owners, i))
            attach(owners[i], spooled);
        else if (owners[i] && owners[i] == find_living_owner(binding, spooled))
            spooled->uid = owners[i]->uid;
        else if (!is_stub(binding, spooled))
            add_placeholder(binding, spooled);
    }
}

/* An array's task shares the submission of another id, unless that one is someone else's. */
static void bind_borrowed(const Binding *binding, Generation *generation)
{
    const Spooled *best = NULL;
    for (guint i = 0; i < binding->borrowed->len; i++) {
        const Spooled *spooled = &g_array_index(binding->borrowed, Spooled, i);
        if (claims(binding, generation, spooled) &&
            (!best || distance_to(generation, spooled) < distance_to(generation, best)))
            best = spooled;
    }
    if (!best || (best->uid != UNKNOWN && best->uid != generation->uid))
        return;
    if (distance_to(generation, best) <= BINDING_SLACK_US ||
        (best->uid != UNKNOWN && reaches_back(generation, best)))
        generation->submission = best->id;
}

void bind_submissions(Binding *binding)
{
    for (guint i = 0; i < binding->generations->len; i++)
        bind_borrowed(binding, binding->generations->pdata[i]);
    bind_own(binding);
}
