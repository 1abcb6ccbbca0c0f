#include "sink/prometheus/board.h"

#include "sink/label.h"

enum {
    MOST_SERIES_OF_ONE = 128 /* so that a job that makes mounts takes no other job's room */
};

static void presence_free(void *data)
{
    Presence *presence = data;
    record_unref(presence->head);
    g_ptr_array_unref(presence->samples);
    g_clear_pointer(&presence->totals, record_unref);
    g_free(presence);
}

Board *board_new(guint most_series, gint64 expiry_us)
{
    Board *board = g_new(Board, 1);
    *board =
        (Board){most_series, expiry_us, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, presence_free),
                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, record_unref),
                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, record_unref)};
    return board;
}

void board_free(Board *board)
{
    g_hash_table_unref(board->presences);
    g_hash_table_unref(board->states);
    g_hash_table_unref(board->mounts);
    g_free(board);
}

static char *make_key(const char *first, const char *second, const char *third)
{
    GString *key = g_string_new(NULL);
    const char *parts[] = {first, second, third};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        label_append(g_string_append_c(key, ' '), parts[i] ? parts[i] : "", " ");
    return g_string_free(key, FALSE);
}

static gboolean has_room(Board *board, guint used, guint most)
{
    board->dropped += used >= most;
    return used < most;
}

static void empty(Board *board, Presence *presence)
{
    board->series -= presence->samples->len;
    g_ptr_array_set_size(presence->samples, 0);
    g_clear_pointer(&presence->totals, record_unref);
}

/* A job that comes back to a node has the same labels, so its later stay takes the place of the earlier. */
static Presence *find_presence(Board *board, const Record *record)
{
    g_autofree char *key = make_key(record->cluster, record->job, record->node);
    Presence *presence = g_hash_table_lookup(board->presences, key);
    if (!presence) {
        if (!has_room(board, g_hash_table_size(board->presences), 2 * board->most_series))
            return NULL;
        presence = g_new(Presence, 1);
        *presence = (Presence){record_ref(record), record_batch_new()};
        g_hash_table_insert(board->presences, g_steal_pointer(&key), presence);
    }
    if (record->first_seen_us < presence->head->first_seen_us)
        return NULL;
    gboolean returns = record->first_seen_us > presence->head->first_seen_us;
    if (returns) {
        empty(board, presence);
        presence->ended = FALSE;
    }
    if (returns || record->time_us > presence->head->time_us) {
        record_unref(presence->head);
        presence->head = record_ref(record);
    }
    return presence->ended ? NULL : presence;
}

static void keep_later(void **kept, const Record *record)
{
    if (*kept && ((const Record *)*kept)->time_us > record->time_us)
        return;
    void *later = record_ref(record);
    g_clear_pointer(kept, record_unref);
    *kept = later;
}

static void take_sample(Board *board, const SampleRecord *sample)
{
    Presence *presence = sample->step || sample->task != UNKNOWN ? NULL : find_presence(board, &sample->head);
    if (!presence)
        return;
    GPtrArray *samples = presence->samples;
    for (guint i = 0; i < samples->len; i++) {
        const SampleRecord *kept = samples->pdata[i];
        if (kept->source == sample->source &&
            (sample->source == UNKNOWN || g_strcmp0(kept->subject, sample->subject) == 0)) {
            keep_later(&samples->pdata[i], &sample->head);
            return;
        }
    }
    if (has_room(board, samples->len, MOST_SERIES_OF_ONE) &&
        has_room(board, board->series, board->most_series)) {
        g_ptr_array_add(samples, record_ref(sample));
        board->series++;
    }
}

static void take_totals(Board *board, const NodeTotalsRecord *totals)
{
    Presence *presence = find_presence(board, &totals->head);
    if (!presence)
        return;
    presence->ended = totals->ended_us != UNKNOWN;
    if (presence->ended)
        empty(board, presence);
    else
        keep_later((void **)&presence->totals, &totals->head);
}

static void take_state(Board *board, const JobStateRecord *state)
{
    g_autofree char *key = make_key(state->head.cluster, state->head.job, NULL);
    const JobStateRecord *known = g_hash_table_lookup(board->states, key);
    if (state->state != JOB_RUNNING || state->source == STATE_FROM_IMPORT ||
        (known && known->head.time_us > state->head.time_us) ||
        (!known && !has_room(board, g_hash_table_size(board->states), board->most_series)))
        return;
    JobStateRecord *labels = record_new_like(RECORD_JOB_STATE, state);
    labels->name = g_strdup(state->name);
    labels->user = g_strdup(state->user);
    labels->account = g_strdup(state->account);
    labels->partition = g_strdup(state->partition);
    if (known)
        record_fill(labels, known);
    g_hash_table_insert(board->states, g_steal_pointer(&key), labels);
}

static void take_health(Board *board, const MountHealthRecord *health)
{
    g_autofree char *key = make_key(health->head.cluster, health->head.node, health->path);
    const MountHealthRecord *known = g_hash_table_lookup(board->mounts, key);
    gboolean is_later =
        known && (health->since_us != known->since_us ? health->since_us > known->since_us
                                                      : health->head.time_us > known->head.time_us);
    if (known ? !is_later : !has_room(board, board->series, board->most_series))
        return;
    board->series += !known;
    g_hash_table_insert(board->mounts, g_steal_pointer(&key), record_ref(health));
}

static gboolean has_expired(const Board *board, const Record *record, gint64 now_us)
{
    gint64 pause_us = record->kind == RECORD_MOUNT_HEALTH ? MOUNT_HEALTH_REFRESH_US : 0;
    return record->time_us < now_us - pause_us - board->expiry_us;
}

void board_take(Board *board, const Record *record, gint64 now_us)
{
    if (has_expired(board, record, now_us))
        return;
    if (record->kind == RECORD_SAMPLE)
        take_sample(board, (const SampleRecord *)record);
    else if (record->kind == RECORD_NODE_TOTALS)
        take_totals(board, (const NodeTotalsRecord *)record);
    else if (record->kind == RECORD_JOB_STATE)
        take_state(board, (const JobStateRecord *)record);
    else if (record->kind == RECORD_MOUNT_HEALTH)
        take_health(board, (const MountHealthRecord *)record);
}

const JobStateRecord *board_state_of(const Board *board, const Presence *presence)
{
    g_autofree char *key = make_key(presence->head->cluster, presence->head->job, NULL);
    return g_hash_table_lookup(board->states, key);
}

/* Returns how many it removed. */
static guint expire_records(const Board *board, GHashTable *records, GHashTable *needed, gint64 now_us)
{
    guint before = g_hash_table_size(records);
    GHashTableIter all;
    g_hash_table_iter_init(&all, records);
    for (void *record; g_hash_table_iter_next(&all, NULL, &record);) {
        if (has_expired(board, record, now_us) && !g_hash_table_contains(needed, record))
            g_hash_table_iter_remove(&all);
    }
    return before - g_hash_table_size(records);
}

/* A scheduler tells of a job only as it changes, so its word lasts while a node reports the job. */
void board_expire(Board *board, gint64 now_us)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    GHashTableIter all;
    g_hash_table_iter_init(&all, board->presences);
    for (Presence *presence; g_hash_table_iter_next(&all, NULL, (void **)&presence);) {
        if (has_expired(board, presence->head, now_us)) {
            empty(board, presence);
            g_hash_table_iter_remove(&all);
        } else {
            g_hash_table_add(needed, (void *)board_state_of(board, presence));
        }
    }
    expire_records(board, board->states, needed, now_us);
    board->series -= expire_records(board, board->mounts, needed, now_us);
}
