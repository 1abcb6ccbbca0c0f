/* Places imported runs, once all else is bound. Users wrote them, so they only ever add to a job that their
 * owner has already, or make one of their own. */
#include "store/binding_steps.h"

typedef struct {
    Binding *binding;
    guint known;          /* how many generations the other steps made */
    GHashTable *claims;   /* from submitted_us to the state that a run gave */
    GHashTable *recorded; /* the attempts that have an agent's stays */
} Placing;

typedef struct {
    Stay *stay;
    const JobStateRecord *claim; /* may be NULL */
    gint64 start_us;
} Run;

gboolean stay_is_imported(const Stay *stay)
{
    return g_str_has_prefix(stay->node, IMPORTED_NODE_PREFIX);
}

/* An account that is gone has only its name. */
static gboolean is_owner(const Generation *generation, const Run *run)
{
    if (generation->uid != UNKNOWN || run->stay->uid != UNKNOWN)
        return generation->uid == run->stay->uid;
    const char *user = generation_first(generation)->state->user;
    return user && run->claim && g_strcmp0(user, run->claim->user) == 0;
}

static gint64 distance_to(const Attempt *attempt, const Run *run)
{
    const JobStateRecord *state = attempt->state;
    gint64 start_us = state->started_us != UNKNOWN ? state->started_us : attempt->queued_us;
    gint64 last_heard_us = MAX(attempt->queued_us, time_bounded(state->head.time_us));
    gint64 end_us = state->ended_us != UNKNOWN ? state->ended_us : last_heard_us + REQUEUE_REACH_US;
    return time_distance(run->start_us, start_us, end_us);
}

/* Returns whether the jobs that are known settle the matter. */
static gboolean place_in_known(const Placing *placing, const Run *run)
{
    const Attempt *best = NULL;
    gboolean contradicted = FALSE;
    for (guint g = 0; g < placing->known; g++) {
        const Generation *generation = placing->binding->generations->pdata[g];
        for (guint i = 0; i < generation->attempts->len; i++) {
            const Attempt *attempt = generation->attempts->pdata[i];
            gint64 distance = distance_to(attempt, run);
            if (!is_owner(generation, run))
                contradicted |=
                    distance == 0 && !generation->doubtful && owners_differ(generation->uid, run->stay->uid);
            else if (distance <= (best ? distance_to(best, run) : BINDING_SLACK_US))
                best = attempt;
        }
    }
    if (best && !g_hash_table_contains(placing->recorded, best))
        run->stay->attempt = best;
    return best || contradicted;
}

static Attempt *find_or_add_imported(const Placing *placing, const Run *run)
{
    GPtrArray *generations = placing->binding->generations;
    for (guint i = generations->len; i-- > placing->known;) {
        Attempt *attempt = generation_first(generations->pdata[i]);
        if (is_owner(generations->pdata[i], run) &&
            run->start_us <= attempt->state->ended_us + REQUEUE_REACH_US)
            return attempt;
    }
    Attempt *attempt = attempt_new_blank(placing->binding, JOB_UNKNOWN, run->start_us);
    attempt->state->source = STATE_FROM_IMPORT;
    attempt->state->uid = run->stay->uid;
    attempt->state->started_us = attempt->state->ended_us = run->start_us;
    generation_add(placing->binding, attempt)->placeholder = TRUE;
    return attempt;
}

static void place_in_imported(const Placing *placing, const Run *run)
{
    Attempt *attempt = find_or_add_imported(placing, run);
    JobStateRecord *state = attempt->state;
    run->stay->attempt = attempt;
    state->ended_us = MAX(state->ended_us, MAX(run->start_us, time_bounded(run->stay->ended_us)));
    state->head.time_us = state->ended_us;
    if (!run->claim)
        return;
    record_fill(state, run->claim);
    state->submitted_us = UNKNOWN;
    state->cpus = known_max(state->cpus, run->claim->cpus);
    state->node_count = known_max(state->node_count, run->claim->node_count);
}

static void index_facts(Placing *placing)
{
    const Binding *binding = placing->binding;
    for (guint i = 0; i < binding->states->len; i++) {
        JobStateRecord *state = binding->states->pdata[i];
        if (state->source == STATE_FROM_IMPORT)
            g_hash_table_insert(placing->claims, &state->submitted_us, state);
    }
    for (guint i = 0; i < binding->stays->len; i++) {
        const Stay *stay = &g_array_index(binding->stays, Stay, i);
        if (!stay_is_imported(stay))
            g_hash_table_add(placing->recorded, (void *)stay->attempt);
    }
}

void bind_imports(Binding *binding)
{
    g_autoptr(GHashTable) claims = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) recorded = g_hash_table_new(NULL, NULL);
    Placing placing = {binding, binding->generations->len, claims, recorded};
    index_facts(&placing);
    for (guint i = 0; i < binding->stays->len; i++) {
        Stay *stay = &g_array_index(binding->stays, Stay, i);
        if (!stay_is_imported(stay))
            continue;
        const JobStateRecord *claim = g_hash_table_lookup(claims, &stay->first_seen_us);
        Run run = {stay, claim && claim->uid == stay->uid ? claim : NULL, time_bounded(stay->first_seen_us)};
        gboolean owned = run.claim || stay->uid != UNKNOWN; /* else the rest of it has yet to come */
        if (owned && !place_in_known(&placing, &run))
            place_in_imported(&placing, &run);
    }
}
