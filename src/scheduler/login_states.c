#include "scheduler/login_states.h"

#include <string.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"

static const gint64 lookup_us = 2 * SECOND_US;

struct LoginStates {
    RecordOutput output;
    GThreadPool *lookups; /* of JobStateRecords without a user */

    GMutex lock;         /* over the rest */
    GHashTable *running; /* job to its latest JobStateRecord */
    gint64 stamped_us;
    gint64 give_up_us; /* on the monotonic clock */
};

/* Needs the lock held, so that the latest word has the latest time. */
static void tell(LoginStates *states, const JobStateRecord *state)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    Record *copy = record_copy(state);
    copy->time_us = states->stamped_us = MAX(states->stamped_us + 1, g_get_real_time());
    g_ptr_array_add(batch, copy);
    states->output.offer(states->output.context, batch);
}

/* A child can be given a deadline, and getpwuid cannot. */
static char *look_up_name(gint64 uid)
{
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, uid);
    ChildCommand command = {(const char *const[]){"/usr/bin/getent", "passwd", number, NULL},
                            (const char *const[]){NULL}, lookup_us, 64 * KIB, -1};
    g_autoptr(GString) entry = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (child_run(&command, child_gather, entry, &error) && entry->len > 0)
        return g_strndup(entry->str, strcspn(entry->str, ":\n"));
    log_debug("no name for uid %s: %s", number, error ? error->message : "its entry is empty");
    return NULL;
}

static void name_owner(void *record, void *data)
{
    LoginStates *states = data;
    auto_record JobStateRecord *state = record;
    g_mutex_lock(&states->lock);
    gboolean too_late = g_get_monotonic_time() > states->give_up_us;
    g_mutex_unlock(&states->lock);
    char *name = too_late ? NULL : look_up_name(state->uid);
    if (!name)
        return;
    g_mutex_lock(&states->lock);
    state->user = name;
    if (state->ended_us != UNKNOWN || g_hash_table_lookup(states->running, state->head.job) == state)
        tell(states, state);
    g_mutex_unlock(&states->lock);
}

LoginStates *login_states_new(RecordOutput output, GError **error)
{
    LoginStates *states = g_new(LoginStates, 1);
    *states =
        (LoginStates){output, .running = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, record_unref),
                      .give_up_us = G_MAXINT64};
    g_mutex_init(&states->lock);
    g_autoptr(GError) failure = NULL;
    states->lookups = g_thread_pool_new(name_owner, states, 1, TRUE, &failure);
    if (!failure)
        return states;
    g_propagate_error(error, g_steal_pointer(&failure));
    login_states_free(states);
    return NULL;
}

void login_states_free(LoginStates *states)
{
    g_mutex_lock(&states->lock);
    states->give_up_us = g_get_monotonic_time() + lookup_us;
    g_mutex_unlock(&states->lock);
    if (states->lookups)
        g_thread_pool_free(states->lookups, FALSE, TRUE);
    g_hash_table_unref(states->running);
    g_mutex_clear(&states->lock);
    g_free(states);
}

static JobStateRecord *describe(const NodeTotalsRecord *totals)
{
    JobStateRecord *state = record_new(RECORD_JOB_STATE);
    state->head.cluster = g_strdup(totals->head.cluster);
    state->head.job = g_strdup(totals->head.job);
    state->scheduler = g_strdup(LOGIN_SCHEDULER);
    state->source = STATE_FROM_QUEUE;
    state->attempt = 0;
    state->name = g_strdup("login");
    state->uid = totals->uid;
    state->state = totals->ended_us == UNKNOWN ? JOB_RUNNING : JOB_COMPLETED;
    state->submitted_us = state->started_us = totals->head.first_seen_us;
    state->ended_us = totals->ended_us;
    state->nodes = list_new(totals->head.node, strlen(totals->head.node));
    state->node_count = 1;
    return state;
}

void login_states_note(LoginStates *states, const NodeTotalsRecord *totals)
{
    auto_record JobStateRecord *state = describe(totals);
    g_mutex_lock(&states->lock);
    const JobStateRecord *told = g_hash_table_lookup(states->running, state->head.job);
    gboolean is_same = told && told->uid == state->uid && told->started_us == state->started_us;
    if (!is_same || state->ended_us != UNKNOWN) {
        state->user = g_strdup(is_same ? told->user : NULL);
        tell(states, state);
        if (state->ended_us == UNKNOWN)
            g_hash_table_replace(states->running, state->head.job, record_ref(state));
        else
            g_hash_table_remove(states->running, state->head.job);
        if (!state->user && state->uid != UNKNOWN)
            g_thread_pool_push(states->lookups, record_ref(state), NULL);
    }
    g_mutex_unlock(&states->lock);
}
